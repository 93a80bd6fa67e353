#include "native/cuda/prepared_call.h"

#include <functional>
#include <utility>

#include "kernels/cuda/enqueue.h"
#include "native/cuda/copy.h"

namespace sluice::native {

void CopyOnDevice(const ArrayCopy& copy, cudaStream_t stream) {
  CopyOnDevice(copy.from, copy.to, HasPackedRows(copy.from) && HasPackedRows(copy.to), stream);
}

void* PreparedCall::Scratch::Allocate(std::size_t bytes, cudaStream_t stream) {
  std::span<std::byte>& block = blocks_.emplace_back();
  block = {static_cast<std::byte*>(pool_.Allocate(bytes, stream)), bytes};
  ++held_;
  return block.data();
}

bool PreparedCall::Scratch::TakeAgain() {
  for (const std::span<std::byte> block : blocks_) {
    void* memory = nullptr;
    try {
      memory = pool_.Allocate(block.size(), stream_);
    } catch (...) {
      GiveBack();
      throw;
    }
    if (memory != block.data()) {
      pool_.Free(memory, block.size(), stream_);
      GiveBack();
      return false;
    }
    ++held_;
  }
  return true;
}

void PreparedCall::Scratch::GiveBack() noexcept {
  for (; held_ > 0; --held_)
    pool_.Free(blocks_[held_ - 1].data(), blocks_[held_ - 1].size(), stream_);
}

PreparedCall::PreparedCall(std::shared_ptr<const ArrayPlans> plans, const ConstArrayView& input,
                           const ArrayView& output, cudaStream_t stream, Gpu& gpu)
    : plans_(std::move(plans)),
      stream_(stream),
      gpu_(gpu),
      table_memory_(gpu),
      tables_(
          std::make_unique<GatheredTables>(gpu.uploads().get(), table_memory_, gpu.attributes())),
      scratch_(gpu.pool(), stream),
      pacer_(gpu.attributes(), {&never_cancelled_, 1}, nullptr),
      workspace_(stream, scratch_, gpu.attributes(), &pacer_, tables_.get()) {
  try {
    const Arrangement arranged =
        Arrange(*plans_, input, output, std::bind_front(&cuda::Workspace::Allocate, &workspace_));
    const auto add_copies = [&](const std::vector<ArrayCopy>& copies) {
      for (const ArrayCopy& copy : copies)
        launches_.emplace_back([copy, stream] { CopyOnDevice(copy, stream); });
    };
    add_copies(arranged.before);
    for (const std::vector<Work>& batch : arranged.batches)
      launches_.push_back(cuda::PrepareLaunch(batch, workspace_));
    add_copies(arranged.after);
    tables_->Flush();
    last_use_.Record(gpu.uploads().get());
  } catch (...) {
    gpu.uploads().Drain();  // The tables go now.
    throw;
  }
}

PreparedCall::~PreparedCall() {
  ReleaseOn(gpu_.index(), [this] {
    last_use_.MakeWait(gpu_.frees());
    tables_.reset();
  });
}

void PreparedCall::Queue() {
  try {
    for (const cuda::Launch& launch : launches_) launch();
  } catch (...) {
    scratch_.GiveBack();
    throw;
  }
  scratch_.GiveBack();
}

}  // namespace sluice::native
