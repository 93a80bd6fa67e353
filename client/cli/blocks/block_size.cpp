#include "client/cli/blocks/block_size.h"

#include <algorithm>
#include <format>

#include "common/base/arithmetic.h"

namespace sluice::cli {
namespace {

constexpr double kMebibyte = 1 << 20;
// Past this, blocks are as quick as the whole, in a small part of the memory.
constexpr double kMostBytesWhole = 2048 * kMebibyte;
constexpr int kSideOfImage = 2048;
constexpr int kSideOfVolume = 256;
// A block grows past the first only to outweigh its halo.
constexpr double kUsualBlockBytes = 64 * kMebibyte;
constexpr double kMostBlockBytes = 1024 * kMebibyte;
constexpr double kUsualOverlap = 1.5;

// In double, as the product may be past any integer.
double BytesIn(const Shape& shape) {
  return WholeImage(shape).area() * shape.channels * static_cast<double>(SampleBytes(shape.type));
}

// About the most that either back end holds at once.
double WorkingBytes(const SizedPlan& sized) {
  const Plan& plan = sized.plan();
  double held = BytesIn(sized.ShapeOf(kInput)) + BytesIn(sized.output());
  double most = held;
  for (Value value = 0; value <= plan.result(); ++value) {
    const Pass& pass = plan.passes[value];
    if (value != plan.result()) held += BytesIn(sized.ShapeOf(value));
    // A transform has two padded copies, and keeps the spectra of a kernel and its mirror image.
    Shape padded = sized.ShapeOf(value).WithType(SampleType::kF32);
    const Rect window = pass.Window().value_or(Rect{});
    padded.width += window.width;
    padded.height += 2 * window.height;
    padded.depth += window.depth;
    const auto* correlation = std::get_if<VolumeCorrelation>(&pass.operation);
    const bool copies = pass.aspect == Aspect::kVolume
                            ? correlation == nullptr || !correlation->kernel->separable()
                            : plan.volume && pass.aspect == Aspect::kSlices;
    most = std::max(most, held + (copies ? 3 * BytesIn(padded) : 0));
    for (const Value input : pass.PixelInputs()) {
      if (input != kInput && plan.passes[input].last_reader == value)
        held -= BytesIn(sized.ShapeOf(input));
    }
  }
  return 1.1 * most;
}

// Blocks of one size, by the one in the middle.
class Candidate {
 public:
  Candidate(const Blocks& blocks, const ServerRoom& room, Rect size)
      : blocks_(&blocks), room_(&room) {
    const Rect goal = WholeImage(blocks.goal());
    Rect middle;
    for (const Axis axis : kAxes) {
      const int count = std::min(size.Along(axis).count, goal.Along(axis).count);
      size = size.With(axis, {0, count});
      middle = middle.With(axis, {(goal.Along(axis).count - count) / 2, count});
    }
    chosen_ = {size, blocks.PracticalIterations(size)};
    const Shape input = blocks.InputOf(size, chosen_.iterations);
    bytes_ = BytesIn(input);
    chosen_.input_bytes = static_cast<std::size_t>(std::min(bytes_, 0x1p62));
    overlap_ = bytes_ / BytesIn(blocks.sized().ShapeOf(kInput)) * goal.area() / size.area();
    if (bytes_ > kMostBlockBytes) return;
    const Block block = blocks.At(middle, chosen_.iterations);
    std::size_t floats = 0;
    for (const std::vector<float>& table : block.tables) floats += table.size();
    const Plan plan = PlanOfBlock(blocks.sized().plan(), block);
    // A block elsewhere may touch one more tile of a table each way.
    fits_ = 2 * floats <= Block::kMostTableFloats + (size.area() == 1 ? floats : 0) &&
            room.Holds({plan, block.input.ShapeIn(block.whole)});
  }

  [[nodiscard]] const BlockSize& chosen() const { return chosen_; }
  [[nodiscard]] bool fits() const { return fits_; }
  [[nodiscard]] double bytes() const { return bytes_; }
  // How often each pixel is sent.
  [[nodiscard]] double overlap() const { return overlap_; }

  // With its longest side halved. It stays where it is one pixel.
  [[nodiscard]] Candidate Smaller() const {
    const Rect& size = chosen_.size;
    const Axis axis =
        std::ranges::max(kAxes, {}, [&](Axis each) { return size.Along(each).count; });
    return {*blocks_, *room_, size.With(axis, {0, DivideUp(size.Along(axis).count, 2)})};
  }
  // With its shortest side doubled, of those that can be.
  [[nodiscard]] Candidate Larger() const {
    const Rect& size = chosen_.size;
    const Axis axis = std::ranges::min(kAxes, {}, [&](Axis each) {
      const int count = size.Along(each).count;
      return std::pair(count == WholeImage(blocks_->goal()).Along(each).count, count);
    });
    return {*blocks_, *room_, size.With(axis, {0, 2 * size.Along(axis).count})};
  }

 private:
  const Blocks* blocks_;
  const ServerRoom* room_;
  BlockSize chosen_;
  double bytes_ = 0;
  double overlap_ = 1;
  bool fits_ = false;
};

Rect FirstSize(const Shape& whole, std::optional<int> side, codecs::Grain read,
               codecs::Grain written) {
  if (side) return {0, 0, *side, *side, 0, *side};
  const int usual = whole.depth > 1 ? kSideOfVolume : kSideOfImage;
  Rect size{0, 0, usual, usual, 0, usual};
  // A strip that is decoded for one block should serve it whole.
  if (read.width >= whole.width && whole.width > usual) {
    size.width = Block::kLongestSide;
    size.height = std::max(read.height, DivideUp(usual * usual, whole.width));
  }
  size.width = RoundUp(size.width, std::min(written.width, usual));
  size.height = RoundUp(size.height, std::min(written.height, usual));
  return size;
}

}  // namespace

ServerRoom::ServerRoom(const ServerLink& server) {
  const auto limit = [&](std::string_view name) { return static_cast<double>(server.Limit(name)); };
  file_bytes = limit("max_file_bytes");
  pages = limit("max_pages");
  pixels = limit("max_pixels");
  pixel_bytes = limit("max_image_bytes");
  multiply_adds = limit("max_multiply_adds");
  host_bytes = std::max(limit("large_bytes"), limit("pool_bytes") / 2);
  const ServerInfo& info = server.info();
  working_bytes = info.backend == "cuda"
                      ? limit("lane_bytes") / static_cast<double>(info.devices.size())
                      : host_bytes;
}

bool ServerRoom::Holds(const SizedPlan& sized) const {
  double work = 0;
  for (Value value = kInput; value <= sized.plan().result(); ++value) {
    const Shape shape = sized.ShapeOf(value).WithType(sized.plan().kind.type);
    if (WholeImage(shape).area() > pixels || BytesIn(shape) > pixel_bytes) return false;
    if (value != kInput) work += sized.CostOf(value).multiply_adds;
  }
  return work <= multiply_adds && WorkingBytes(sized) <= working_bytes &&
         BytesIn(sized.ShapeOf(kInput)) + BytesIn(sized.output()) <= host_bytes;
}

bool WantsBlocks(const LargeFile& large, const ServerRoom& room, std::optional<int> side) {
  if (static_cast<double>(large.file.bytes().size()) > room.file_bytes) return true;
  double bytes = 0;
  bool iterates = false;
  for (std::size_t i = 0; i < large.units.size(); ++i) {
    const Shape& shape = large.units[i].info.shape;
    if (side && std::max({shape.width, shape.height, shape.depth}) > *side) return true;
    if (!room.Holds({*large.plans[i], shape})) return true;
    bytes += BytesIn(shape);
    iterates |= std::ranges::any_of(large.plans[i]->passes, &Pass::iterations_left);
  }
  // Blocks may make an iterative step inexact, so for that they are the last resort.
  return bytes > std::min(room.pixel_bytes, iterates ? room.host_bytes : kMostBytesWhole);
}

BlockSize ChooseBlockSize(const Blocks& blocks, const ServerRoom& room, std::optional<int> side,
                          codecs::Grain read, codecs::Grain written) {
  Candidate best(blocks, room, FirstSize(blocks.sized().ShapeOf(kInput), side, read, written));
  while (best.chosen().size.area() > 1 && (!best.fits() || best.bytes() > kUsualBlockBytes)) {
    const Candidate smaller = best.Smaller();
    if (best.fits() && smaller.overlap() > kUsualOverlap) break;
    best = smaller;
  }
  if (!best.fits()) {
    throw Error(
        Reason::kTooLarge,
        std::format("it cannot go in blocks: one pixel of the result needs {} of the input, "
                    "which is past the server's limits or memory",
                    SizeText(WholeImage(blocks.InputOf({0, 0, 1, 1}, best.chosen().iterations)))));
  }
  while (!side && best.overlap() > kUsualOverlap) {
    const Candidate larger = best.Larger();
    if (!larger.fits() || larger.chosen().size == best.chosen().size) break;
    best = larger;
  }
  return best.chosen();
}

}  // namespace sluice::cli
