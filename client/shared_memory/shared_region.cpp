#include "client/shared_memory/shared_region.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <chrono>
#include <cstdint>
#include <utility>

#include "proto/transport.h"

namespace sluice::client {
namespace {

// How long Lend waits for a result to be dropped, before it assumes that the user is keeping them.
constexpr std::chrono::milliseconds kLoanTimeout{250};

}  // namespace

SharedRegion::Loan& SharedRegion::Loan::operator=(Loan&& other) noexcept {
  std::swap(region_, other.region_);
  std::swap(offset_, other.offset_);
  std::swap(size_, other.size_);
  return *this;
}

SharedRegion::Loan::~Loan() {
  if (region_ == nullptr) return;
  const std::scoped_lock lock(region_->mutex_);
  region_->image_bytes_ -= size_;
  region_->lost_bytes_ += size_;
}

std::span<std::byte> SharedRegion::Loan::data() const {
  return region_->memory_.subspan(offset_, size_);
}

Bytes SharedRegion::Loan::Reclaim(std::size_t length) {
  const Bytes::Piece kept = data().first(length);
  const std::size_t kept_size = Rounded(length);
  const std::shared_ptr<SharedRegion> region = std::move(region_);
  {
    const std::scoped_lock lock(region->mutex_);
    region->image_bytes_ -= size_ - kept_size;
    region->allocator_.Shrink(offset_, kept_size);
    region->freed_.notify_all();
  }
  if (length == 0) return {};
  return {{kept}, region->Owner(offset_, kept_size, region->image_bytes_)};
}

std::shared_ptr<SharedRegion> SharedRegion::Create(std::size_t size) {
  // ftruncate would raise SIGXFSZ for a size past the limit on files.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || size > limit.rlim_cur) return nullptr;
  Descriptor file(memfd_create("sluice", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file.valid() || ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return nullptr;
  }
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (start == MAP_FAILED) return nullptr;
  return std::shared_ptr<SharedRegion>(
      new SharedRegion(std::move(file), {static_cast<std::byte*>(start), size}));
}

SharedRegion::SharedRegion(Descriptor file, std::span<std::byte> memory)
    : file_(std::move(file)), memory_(memory), allocator_(memory.size()) {}

SharedRegion::~SharedRegion() { munmap(memory_.data(), memory_.size()); }

std::optional<std::size_t> SharedRegion::OffsetOf(const Bytes& bytes) const {
  if (bytes.pieces().size() != 1) return std::nullopt;
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(bytes.pieces().front().data()) -
                             reinterpret_cast<std::uintptr_t>(memory_.data());
  if (offset >= memory_.size() || offset % wire::kSharedAlignment != 0) return std::nullopt;
  return offset;
}

std::optional<Buffer> SharedRegion::Allocate(std::size_t size) {
  if (size == 0 || size > memory_.size()) return std::nullopt;
  const std::size_t taken = Rounded(size);
  std::unique_lock lock(mutex_);
  if (buffer_bytes_ + taken > memory_.size() / 2) return std::nullopt;
  const std::optional<std::size_t> offset = allocator_.Allocate(taken);
  if (!offset) return std::nullopt;
  buffer_bytes_ += taken;
  lock.unlock();
  return Buffer(memory_.subspan(*offset, size), Owner(*offset, taken, buffer_bytes_));
}

SharedRegion::Loan SharedRegion::Lend(std::size_t size, const std::stop_token& stop) {
  Loan loan;
  if (size == 0 || size > memory_.size()) return loan;
  size = Rounded(size);
  std::optional<std::size_t> offset;
  std::unique_lock lock(mutex_);
  const auto settled = [&] {
    offset = allocator_.Allocate(size);
    const bool hopeless = image_bytes_ == 0 || size > memory_.size() - buffer_bytes_ - lost_bytes_;
    return offset || hopeless || wait_timed_out_ || !stop.stop_possible();
  };
  if (!freed_.wait_for(lock, stop, kLoanTimeout, settled) && !stop.stop_requested()) {
    wait_timed_out_ = true;
  }
  if (!offset) return loan;
  image_bytes_ += size;
  loan.region_ = shared_from_this();
  loan.offset_ = *offset;
  loan.size_ = size;
  return loan;
}

std::shared_ptr<const void> SharedRegion::Owner(std::size_t offset, std::size_t size,
                                                std::size_t& account) {
  return {&memory_[offset], [self = shared_from_this(), offset, size, &account](const void*) {
            const std::scoped_lock lock(self->mutex_);
            account -= size;
            if (&account == &self->image_bytes_) self->wait_timed_out_ = false;
            self->allocator_.Free(offset);
            self->freed_.notify_all();
          }};
}

}  // namespace sluice::client
