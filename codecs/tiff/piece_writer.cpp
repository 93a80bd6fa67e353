// A block is written as soon as pieces have filled it. It is then halved, and that half is a piece
// of the next level, so no level is ever read back.

#include "codecs/tiff/piece_writer.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "codecs/codec.h"
#include "codecs/support/windows.h"
#include "codecs/tiff/assembly.h"
#include "codecs/tiff/block_coder.h"
#include "codecs/tiff/overviews.h"
#include "codecs/tiff/stack_description.h"

namespace sluice::codecs {
namespace {

class TiffPieceWriter final : public PieceWriter {
 public:
  TiffPieceWriter(std::vector<Page> pages, const EncodeOptions& options, FileStore& store)
      : pages_(std::move(pages)),
        assembly_(pages_, options, TiffWriting::kInPieces),
        store_(store),
        in_place_(!assembly_.compressed()),
        waits_(!in_place_ && assembly_.needs_order()),
        trials_(assembly_.parts().size()) {
    for (const Page& page : pages_) unwritten_ += page.pixels.shape.pixels();
    if (!in_place_) return;
    assembly_.PlaceAll();
    frame_ = assembly_.Frame();
    first_block_ = frame_.head.size();
  }

  [[nodiscard]] Grain grain(int page) const override {
    if (TakesRows(page)) return {};
    const TiffStorage& storage = FullPart(page).storage;
    return {static_cast<int>(storage.block_width), static_cast<int>(storage.block_height)};
  }

  [[nodiscard]] std::uint64_t least_bytes() const override {
    return in_place_ ? first_block_ + assembly_.bytes() + frame_.tail.size() : 0;
  }

  [[nodiscard]] std::uint64_t most_bytes() const override {
    if (in_place_) return least_bytes();
    constexpr std::size_t kForBlock = 128;
    constexpr std::size_t kForDirectory = 4096;
    std::uint64_t bytes = 0;
    for (const TiffPart& part : assembly_.parts()) {
      const std::size_t block = part.BytesOf(0);
      // LZW may take twelve bits for a byte.
      const std::size_t growth = block / (part.storage.compression == COMPRESSION_LZW ? 2 : 64);
      const std::size_t colour_map = part.page->metadata.palette.empty() ? 0 : 6 << 16;
      bytes += part.blocks() * (block + growth + part.storage.block_height + kForBlock) +
               part.page->metadata.bytes() + colour_map + kForDirectory;
    }
    return waits_ ? 2 * bytes : bytes;
  }

  void Write(int page, const Rect& piece, const ImageView& pixels) override {
    const Shape& shape = pages_.at(page).pixels.shape;
    if (piece.x < 0 || piece.y < 0 || piece.width > shape.width - piece.x ||
        piece.height > shape.height - piece.y) {
      throw Error(Reason::kInternal, "a piece lies outside its page");
    }
    CheckBuffer(pixels, {piece.width, piece.height, shape.channels, shape.type});
    PremultiplyForTiff(pages_[page], pixels);
    if (TakesRows(page)) {
      WriteRows(page, piece, pixels);
    } else {
      Worker worker;
      Add(worker, page, 0, piece, pixels);
    }
    unwritten_ -= pixels.shape.pixels();
  }

  Warnings Finish(const Control& control) override {
    if (unwritten_ != 0 || !held_.empty())
      throw Error(Reason::kInternal, "the pieces did not cover each page once");
    if (waits_) {
      for (const TiffBlockId block : assembly_.Order())
        assembly_.Place(block, WaitingAt(block).bytes);
    }
    if (!in_place_) frame_ = assembly_.Frame();
    if (waits_) CopyInOrder(control);
    store_.Write(frame_.head.size() + assembly_.bytes(), std::as_bytes(std::span(frame_.tail)));
    store_.Write(0, std::as_bytes(std::span(frame_.head)));
    if (!IsForImageJ(pages_) || !FullPart(0).storage.tiled) return {};
    return {"ImageJ needs Bio-Formats to open the result: it has tiles"};
  }

 private:
  // What one call of Write uses again for each block.
  struct Worker {
    TiffBlockCoder coder;
    std::vector<std::uint8_t> coded;
    std::map<int, std::vector<std::byte>> halves;  // By level.
  };
  struct HeldBlock {
    std::unique_ptr<std::byte[]> pixels;  // NOLINT(*-avoid-c-arrays): a vector would clear them
    std::size_t missing = 0;
  };
  struct WaitingBlock {
    std::uint64_t offset = 0;
    std::size_t bytes = 0;
  };
  struct DeflateTrial {
    std::atomic<std::size_t> blocks = 0;
    std::atomic<bool> quickly = false;
  };

  [[nodiscard]] const TiffPart& FullPart(int page) const {
    return assembly_.parts()[assembly_.PartsOf(page).front()];
  }

  // Whether each row of a piece has a place of its own in the file, so that nothing is held.
  [[nodiscard]] bool TakesRows(int page) const {
    const TiffPart& part = FullPart(page);
    return in_place_ && !part.storage.tiled && part.bits() > 1 &&
           assembly_.PartsOf(page).size() == 1;
  }

  void WriteRows(int page, const Rect& piece, const ImageView& pixels) {
    const TiffPart& part = FullPart(page);
    const std::size_t row_bytes = part.block_row_bytes();
    const std::size_t pixel_bytes = row_bytes / part.storage.shape.width;
    const bool planar = part.storage.planes > 1;
    const bool at_once =
        !planar && pixels.stride() == row_bytes && piece.width == part.storage.shape.width;
    std::vector<std::byte> gathered(planar ? piece.width * pixel_bytes : 0);
    for (int plane = 0; plane < part.storage.planes; ++plane) {
      const std::uint64_t corner = first_block_ + part.offsets[plane * part.blocks_in_plane()] +
                                   piece.y * row_bytes + piece.x * pixel_bytes;
      if (at_once) return store_.Write(corner, {pixels.data, pixels.shape.bytes()});
      for (int y = 0; y < piece.height; ++y) {
        const ImageView row = WindowOf(pixels, {0, y, piece.width, 1});
        if (planar) GatherTiffRow(part, row, plane, gathered.data());
        store_.Write(corner + y * row_bytes,
                     {planar ? gathered.data() : row.data, piece.width * pixel_bytes});
      }
    }
  }

  // Takes a piece of the page after that many halvings, whether or not the file has that level.
  // NOLINTNEXTLINE(misc-no-recursion): once for each level
  void Add(Worker& worker, int page, int halvings, const Rect& piece, const ImageView& pixels) {
    const TiffPart level{.storage = HalvedStorage(FullPart(page).storage, halvings)};
    const std::size_t width = level.storage.block_width;
    const std::size_t height = level.storage.block_height;
    const int right = piece.x + piece.width;
    const int bottom = piece.y + piece.height;
    for (std::size_t row = piece.y / height; std::cmp_less(row * height, bottom); ++row) {
      for (std::size_t column = piece.x / width; std::cmp_less(column * width, right); ++column) {
        const std::size_t index = row * level.blocks_across() + column;
        const Rect block = level.RectOf(index);
        const Rect shared = SharedRect(block, piece);
        ImageView whole = WindowOf(pixels, RectWithin(shared, piece));
        HeldBlock held;
        if (shared != block) {
          held = Hold({page, halvings, index}, block, RectWithin(shared, block), whole);
          if (!held.pixels) continue;
          whole = {held.pixels.get(),
                   {block.width, block.height, pixels.shape.channels, pixels.shape.type}};
        }
        // Before the block is coded, which may overwrite it.
        if (halvings < assembly_.parts()[assembly_.PartsOf(page).back()].halvings) {
          std::vector<std::byte>& bytes = worker.halves[halvings];
          const Shape shape = HalvedShape(whole.shape);
          bytes.resize(std::max(bytes.size(), shape.bytes()));
          HalvePixels(pages_[page], whole, {bytes.data(), shape});
          Add(worker, page, halvings + 1, {block.x / 2, block.y / 2, shape.width, shape.height},
              {bytes.data(), shape});
        }
        Code(worker, page, halvings, index, whole);
      }
    }
  }

  // Copies `pixels` to that `place` in a block, and gives the block if that has filled it.
  HeldBlock Hold(const std::tuple<int, int, std::size_t>& key, const Rect& block, const Rect& place,
                 const ImageView& pixels) {
    const Shape shape{block.width, block.height, pixels.shape.channels, pixels.shape.type};
    std::unique_lock lock(mutex_);
    HeldBlock& held = held_[key];
    // NOLINTNEXTLINE(*-avoid-c-arrays)
    if (!held.pixels)
      held = {std::make_unique_for_overwrite<std::byte[]>(shape.bytes()), shape.pixels()};
    lock.unlock();
    CopyRows(pixels, WindowOf({held.pixels.get(), shape}, place));
    lock.lock();
    held.missing -= pixels.shape.pixels();
    return held.missing == 0 ? std::move(held_.extract(key).mapped()) : HeldBlock();
  }

  // Every plane of a block, and its mask.
  void Code(Worker& worker, int page, int halvings, std::size_t index, const ImageView& pixels) {
    constexpr std::size_t kBetweenTrials = 128;
    for (const std::size_t number : assembly_.PartsOf(page)) {
      const TiffPart& part = assembly_.parts()[number];
      if (part.halvings != halvings) continue;
      DeflateTrial& trial = trials_[number];
      for (std::size_t i = index; i < part.blocks(); i += part.blocks_in_plane()) {
        if (trial.blocks++ % kBetweenTrials == 0)
          trial.quickly = worker.coder.IsQuickDeflateAsGood(part, i, pixels);
        Store({number, i},
              std::as_bytes(worker.coder.Code(part, i, pixels, trial.quickly, worker.coded)));
      }
    }
  }

  void Store(TiffBlockId block, std::span<const std::byte> bytes) {
    if (in_place_) return store_.Write(first_block_ + assembly_.PlaceOf(block), bytes);
    std::unique_lock lock(mutex_);
    if (waits_ && !waiting_room_) waiting_room_ = store_.Temporary();
    FileStore& store = waits_ ? *waiting_room_ : store_;
    const std::uint64_t offset = waits_
                                     ? std::exchange(waiting_bytes_, waiting_bytes_ + bytes.size())
                                     : first_block_ + assembly_.Place(block, bytes.size());
    if (waits_) WaitingAt(block) = {offset, bytes.size()};
    lock.unlock();
    store.Write(offset, bytes);
  }

  WaitingBlock& WaitingAt(TiffBlockId block) {
    std::vector<WaitingBlock>& blocks = waiting_[block.part];
    blocks.resize(assembly_.parts()[block.part].offsets.size());
    return blocks[block.index];
  }

  void CopyInOrder(const Control& control) {
    std::vector<std::byte> bytes;
    for (const TiffBlockId block : assembly_.Order()) {
      ThrowIfCancelled(control);
      const WaitingBlock waiting = WaitingAt(block);
      bytes.resize(waiting.bytes);
      waiting_room_->Read(waiting.offset, bytes);
      store_.Write(frame_.head.size() + assembly_.PlaceOf(block), bytes);
    }
    waiting_room_.reset();
  }

  const std::vector<Page> pages_;
  TiffAssembly assembly_;
  FileStore& store_;
  const bool in_place_;  // Every block has its place beforehand.
  const bool waits_;     // Blocks wait in another file until they can be put in order.
  TiffFrame frame_;
  std::size_t first_block_ = TagWriter::kHeaderBytes;
  std::vector<DeflateTrial> trials_;  // For each part.
  std::atomic<std::size_t> unwritten_ = 0;

  std::mutex mutex_;  // For the members below, and for placing blocks.
  std::map<std::tuple<int, int, std::size_t>, HeldBlock> held_;  // By page, halvings and index.
  std::unique_ptr<FileStore> waiting_room_;
  std::uint64_t waiting_bytes_ = 0;
  std::map<std::size_t, std::vector<WaitingBlock>> waiting_;  // By part.
};

}  // namespace

std::unique_ptr<PieceWriter> BeginTiffPieces(std::vector<Page> pages, const EncodeOptions& options,
                                             FileStore& store) {
  return std::make_unique<TiffPieceWriter>(std::move(pages), options, store);
}

}  // namespace sluice::codecs
