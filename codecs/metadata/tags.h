#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// Reads and writes the directories of tags that TIFF and EXIF share. libtiff will not do, as it
// cannot copy a tag that it does not know, nor a fraction exactly.
namespace sluice::codecs {

struct Tag {
  std::uint16_t type = 0;  // As TIFF numbers them.
  std::string bytes;       // Little-endian.
  std::size_t place = 0;   // Of these bytes, in the file that they were read from.

  static Tag Text(std::string_view text);
  static Tag Integers(std::uint16_t type, const std::vector<std::uint64_t>& values);
  static Tag Doubles(const std::vector<double>& values);
  static Tag Fraction(double value);

  [[nodiscard]] std::size_t count() const;
  // NaN past the end, and for types other than unsigned integers, their fractions, and doubles.
  [[nodiscard]] double Number(std::size_t index = 0) const;
  [[nodiscard]] std::vector<double> Numbers() const;
  [[nodiscard]] std::string text() const { return bytes.substr(0, bytes.find('\0')); }
};

using Directory = std::map<std::uint16_t, Tag>;

// A tag's first number. Gives `if_absent` also where the tag holds no number.
double NumberIn(const Directory& directory, std::uint16_t code, double if_absent);
// Empty where the tag is absent.
std::string TextIn(const Directory& directory, std::uint16_t code);
// A place or a size in a file. Zero where the tag holds none.
std::size_t OffsetIn(const Directory& directory, std::uint16_t code);

// Borrows a file that begins with a TIFF header. Never throws: it leaves out what is not there.
class TagReader {
 public:
  explicit TagReader(std::string_view file);

  [[nodiscard]] std::endian order() const { return order_; }
  // The offset of the first directory.
  [[nodiscard]] std::size_t first() const { return At(word_, word_); }
  // Where the directory at `offset` keeps the offset of the next one, and that offset.
  [[nodiscard]] std::size_t LinkOf(std::size_t offset) const;
  [[nodiscard]] std::size_t After(std::size_t offset) const { return At(LinkOf(offset), word_); }
  // The directory at `offset`. Empty for the offset zero.
  Directory Read(std::size_t offset);
  // Whether any Read so far has skipped a tag that is damaged or out of reach.
  [[nodiscard]] bool left_out() const { return left_out_; }

  // Removes a tag from the directory at `offset` of `file`. Only that directory's entries move.
  static void Erase(std::vector<std::uint8_t>& file, std::size_t offset, std::uint16_t code);
  // Gives a tag there another value, which goes to the file's end unless its entry can hold it.
  static void Replace(std::vector<std::uint8_t>& file, std::size_t offset, std::uint16_t code,
                      Tag tag);

 private:
  [[nodiscard]] std::uint64_t At(std::size_t offset, std::size_t bytes) const;
  [[nodiscard]] std::size_t Entries(std::size_t offset) const;
  bool Take(std::size_t offset, std::size_t bytes);

  std::string_view file_;
  std::endian order_;
  std::size_t word_;       // The bytes of an offset: 8 in a BigTIFF.
  std::size_t allowance_;  // The bytes left to copy, as many tags can point at the same ones.
  bool left_out_ = false;
};

// Writes `number` over the `bytes` at `place`, as far as the file reaches.
void Overwrite(std::vector<std::uint8_t>& file, std::endian order, std::size_t place,
               std::size_t bytes, std::uint64_t number);

// Adds little-endian directories to a file whose first kHeaderBytes are free.
class TagWriter {
 public:
  static constexpr std::size_t kHeaderBytes = 16;

  // `gap` is how many bytes after the header are not in `file`, but will be in the whole one.
  TagWriter(std::vector<std::uint8_t>& file, bool big, std::size_t gap = 0);

  // A tag that holds offsets.
  [[nodiscard]] Tag Offsets(const std::vector<std::uint64_t>& values) const;
  // Adds a directory that is no page, and returns a tag that points at it.
  Tag AddChild(const Directory& directory) { return Offsets({Append(TableOf(directory))}); }
  void AddPage(const Directory& directory);
  // Sets room aside here for the table of one more page, so that it comes before any values.
  void ReservePage(std::size_t entries);

 private:
  std::string TableOf(const Directory& directory);
  std::size_t Append(std::string_view bytes);

  std::vector<std::uint8_t>& file_;
  std::size_t gap_;
  std::size_t word_;
  std::size_t link_;                   // Where the offset of the next page is to be written.
  std::vector<std::size_t> reserved_;  // In `file`, for each of the first pages.
  std::size_t pages_ = 0;
};

}  // namespace sluice::codecs
