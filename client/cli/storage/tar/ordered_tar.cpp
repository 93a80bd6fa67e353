#include "client/cli/storage/tar/ordered_tar.h"

#include <format>
#include <utility>

#include "client/cli/interrupts.h"
#include "client/cli/storage/names.h"

namespace sluice::cli {
namespace {

// What may wait behind a slow image.
constexpr std::size_t kMostSlots = 8192;
constexpr std::uint64_t kMostHeldBytes = 64 << 20;

}  // namespace

OrderedTar::OrderedTar(Sink& sink, Route route, Sink::Done failed, std::function<bool()> stopped)
    : sink_(sink),
      route_(std::move(route)),
      failed_(std::move(failed)),
      stopped_(std::move(stopped)) {}

bool OrderedTar::has_failed() {
  const std::scoped_lock lock(mutex_);
  return failure_.has_value();
}

bool OrderedTar::Claim(const std::string& name, const std::string& tar, const std::string& member) {
  const Origin own{absl::HashOf(tar), absl::HashOf(member)};
  const std::scoped_lock lock(mutex_);
  Origin& earlier = names_.try_emplace(absl::HashOf(name), own).first->second;
  if (earlier.first == own.first && earlier != own) {
    throw FileError(
        FileFault::kNameTaken,
        std::format("another member of {} has the name {} already", route_.output.native(), name));
  }
  return std::exchange(earlier, own) == own;
}

OrderedTar::Place OrderedTar::Add(Slot slot, std::unique_lock<std::mutex>& lock) {
  while ((slots_.size() >= kMostSlots || held_bytes_ >= kMostHeldBytes) && !stopped_())
    written_.wait_for(lock, kInterruptPeriod);
  held_bytes_ += slot.bytes.size();
  slots_.push_back(std::move(slot));
  return first_ + slots_.size() - 1;
}

OrderedTar::Place OrderedTar::Reserve(TarHeader header) {
  std::unique_lock lock(mutex_);
  return Add({.header = std::move(header)}, lock);
}

void OrderedTar::Put(Place place, Bytes bytes, std::vector<SideCarCopy> side_cars) {
  std::unique_lock lock(mutex_);
  if (place != first_ || writing_) {
    // It may lie in shared memory that an earlier member's result needs.
    lock.unlock();
    bytes = Bytes(bytes.ToVector());
    lock.lock();
  }
  // Two images may have one side-car.
  std::erase_if(side_cars, [this](const SideCarCopy& copy) {
    return !names_.try_emplace(absl::HashOf(copy.path.native())).second;
  });
  ++counts_.results;
  counts_.copied += side_cars.size();
  held_bytes_ += bytes.size();
  Slot& slot = slots_[place - first_];
  if (slot.header) slot.header->set_size(bytes.size());
  slot.bytes = std::move(bytes);
  slot.side_cars = std::move(side_cars);
  slot.ready = true;
  Advance(lock);
}

void OrderedTar::LeaveOut(Place place) {
  std::unique_lock lock(mutex_);
  slots_[place - first_] = {.ready = true};
  Advance(lock);
}

void OrderedTar::Copy(std::optional<TarHeader> header, std::vector<std::byte> bytes) {
  std::unique_lock lock(mutex_);
  if (header) ++counts_.copied;
  Add({.header = std::move(header), .bytes = Bytes(std::move(bytes)), .ready = true}, lock);
  Advance(lock);
}

void OrderedTar::Abandon(const Outcome& cause) {
  const std::scoped_lock lock(mutex_);
  if (failure_) return;
  failure_ = cause;
  if (!cause.input.empty() && cause.input != route_.input)
    failure_->report.status.message.insert(0, cause.input.native() + ": ");
}

void OrderedTar::Close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  Advance(lock);
}

void OrderedTar::Advance(std::unique_lock<std::mutex>& lock) {
  if (std::exchange(writing_, true)) return;
  while (!slots_.empty() && slots_.front().ready) {
    const Slot slot = std::move(slots_.front());
    slots_.pop_front();
    ++first_;
    const bool wanted = !failure_;
    lock.unlock();
    try {
      if (wanted) Write(slot);
    } catch (const std::exception&) {
      Outcome cause;
      cause.FailWithCurrentException();
      Abandon(cause);
    }
    lock.lock();
    held_bytes_ -= slot.bytes.size();
    written_.notify_all();
  }
  writing_ = false;
  if (!closed_ || !slots_.empty() || std::exchange(ended_, true)) return;
  lock.unlock();
  End();
}

void OrderedTar::Open() {
  if (writer_ == nullptr)
    writer_ = std::make_unique<TarWriter>(sink_.Open(route_), IsGzippedTarName(route_.output));
}

void OrderedTar::Write(const Slot& slot) {
  if (slot.header) {
    Open();
    writer_->Begin(*slot.header);
  }
  for (const Bytes::Piece piece : slot.bytes.pieces()) writer_->Write(piece);
  for (const SideCarCopy& copy : slot.side_cars) {
    TarHeader header(copy.path.native().substr(route_.output.native().size() + 1));
    header.set_size(copy.bytes.size());
    writer_->Begin(header);
    writer_->Write(copy.bytes);
  }
}

void OrderedTar::End() {
  Outcome outcome{.input = route_.input, .result = route_.output, .tar = counts_};
  if (failure_) {
    outcome.report.status = failure_->report.status;
    outcome.file_fault = failure_->file_fault;
  } else if (writer_ != nullptr || !route_.input.empty()) {
    try {
      Open();
      std::exchange(writer_, nullptr)->Commit(outcome);
      return;
    } catch (const std::exception&) {
      outcome.FailWithCurrentException();
    }
  }
  writer_.reset();
  if (!outcome.report.status.ok()) failed_(outcome);
}

}  // namespace sluice::cli
