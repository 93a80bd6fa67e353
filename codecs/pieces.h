#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "codecs/codecs.h"

// Files that are too large for memory, read and written a rectangle at a time. Memory stays bounded
// whatever their size. The pixels and the metadata are those that Decode and Encode give.
namespace sluice::codecs {

// The rectangles in which a file stores a page. Pieces whose edges lie on theirs cost least.
struct Grain {
  int width = 1;
  int height = 1;
};

class PieceReader {
 public:
  virtual ~PieceReader() = default;

  // Of a page that the probe described. As a FormatReader's, it need not have what PageInfo says.
  [[nodiscard]] virtual Metadata MetadataOf(int page) = 0;
  [[nodiscard]] virtual Grain grain(int page) const = 0;
  // Fills `pixels`, which has the rectangle's size and may have padding. Thread-safe.
  virtual void Read(int page, const Rect& piece, const ImageView& pixels) = 0;
  // Those that Decode would give for what has been asked so far.
  [[nodiscard]] virtual Warnings warnings() const = 0;
};

class PieceWriter {
 public:
  virtual ~PieceWriter() = default;

  [[nodiscard]] virtual Grain grain(int page) const = 0;
  // The room on the disk that writing is known to take, and the most that it may.
  [[nodiscard]] virtual std::uint64_t least_bytes() const = 0;
  [[nodiscard]] virtual std::uint64_t most_bytes() const = 0;
  // Takes any rectangles, in any order, so long as they cover each page once. A grain that a piece
  // covers in part is held until it is whole. It may overwrite the pixels. Thread-safe.
  virtual void Write(int page, const Rect& piece, const ImageView& pixels) = 0;
  // Completes the file.
  virtual Warnings Finish(const Control& control) = 0;
};

// Where a PieceWriter puts its bytes. What the system refuses is thrown as the caller likes.
class FileStore {
 public:
  virtual ~FileStore() = default;

  // These two are thread-safe. Bytes that nothing has written are zeros.
  virtual void Write(std::uint64_t offset, std::span<const std::byte> bytes) = 0;
  virtual void Read(std::uint64_t offset, std::span<std::byte> bytes) = 0;
  // Another one, on the same disk, which goes with its owner.
  [[nodiscard]] virtual std::unique_ptr<FileStore> Temporary() = 0;
};

[[nodiscard]] bool ReadsPieces(const FormatInfo& format);
[[nodiscard]] bool WritesPieces(Format format);

// It borrows both. Throws kUnsupportedFile, saying why, for a file that can only be read whole, as
// a gzipped one.
std::unique_ptr<PieceReader> OpenPieces(std::span<const std::byte> file, const FileInfo& info);

// The pages have no pixels. It borrows the store and the options' steps, and writes nothing yet.
// Throws kFormatCannotHold for a result that can only be written whole.
std::unique_ptr<PieceWriter> BeginPieces(std::span<const ResultPage> pages,
                                         const EncodeOptions& options, FileStore& store,
                                         Warnings& warnings);

}  // namespace sluice::codecs
