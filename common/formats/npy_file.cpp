#include "common/formats/npy_file.h"

#include <algorithm>
#include <charconv>
#include <format>
#include <map>

#include "common/base/text.h"
#include "sluice/status.h"

namespace sluice {
namespace {

constexpr std::size_t kMaxNpyHeaderBytes = 1 << 16;
constexpr std::size_t kMaxNpyAxes = 64;  // As in NumPy.

[[noreturn]] void RefuseNpy(std::string_view why) {
  throw Error(Reason::kCorruptFile, std::format("the .npy file is {}", why));
}

// Takes the next `count` bytes off `rest`.
std::string_view TakeBytes(std::string_view& rest, std::size_t count) {
  if (count > rest.size()) RefuseNpy("cut short");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

// A value of the header, which is a Python dict: all that follows `'key':`.
std::string_view AfterKey(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) {
    RefuseNpy(std::format("corrupt: its header lacks '{}'", key));
  }
  return Trim(header.substr(colon + 1));
}

// What follows an opening quote or bracket, up to one of `ends`.
std::string_view Enclosed(std::string_view text, const char* ends) {
  return text.empty() ? text : text.substr(1, text.find_first_of(ends, 1) - 1);
}

std::vector<std::int64_t> ParseSides(std::string_view tuple) {
  if (!tuple.starts_with('(')) RefuseNpy("corrupt: its shape is not a tuple");
  std::vector<std::int64_t> sides;
  for (const std::string_view part : Split(Enclosed(tuple, ")"), ',')) {
    const std::string_view side = Trim(part);
    if (side.empty()) continue;
    if (std::from_chars(side.begin(), side.end(), sides.emplace_back()).ec != std::errc()) {
      RefuseNpy("corrupt: its shape holds something other than a number");
    }
    if (sides.back() < 0 || sides.size() > kMaxNpyAxes)
      RefuseNpy("corrupt: its shape is impossible");
  }
  return sides;
}

// Writers other than NumPy may name a type by a word or a letter.
std::string_view KindAndSize(std::string_view type) {
  static const std::map<std::string_view, std::string_view> codes{
      {"bool", "b1"},    {"?", "b1"},      {"uint8", "u1"},   {"B", "u1"},       {"int8", "i1"},
      {"b", "i1"},       {"uint16", "u2"}, {"H", "u2"},       {"int16", "i2"},   {"h", "i2"},
      {"uint32", "u4"},  {"I", "u4"},      {"int32", "i4"},   {"i", "i4"},       {"uint64", "u8"},
      {"Q", "u8"},       {"int64", "i8"},  {"q", "i8"},       {"float16", "f2"}, {"e", "f2"},
      {"float32", "f4"}, {"f", "f4"},      {"float64", "f8"}, {"d", "f8"}};
  const auto found = codes.find(type);
  return found == codes.end() ? type : found->second;
}

}  // namespace

NpyFile::NpyFile(std::string_view file, bool keep_type) : sample_{.keep_type = keep_type} {
  const char version = TakeBytes(file, 8)[6];
  std::uint32_t length = 0;
  TakeBytes(file, version == 1 ? 2 : 4).copy(reinterpret_cast<char*>(&length), sizeof length);
  const std::string_view header = TakeBytes(file, length);
  if (length > kMaxNpyHeaderBytes) {
    throw Error(Reason::kUnsupportedFile, ".npy with a header of over 64 KiB is not supported");
  }
  ParseDtype(Enclosed(AfterKey(header, "descr"), "'\""));
  fortran_order_ = AfterKey(header, "fortran_order").starts_with("True");
  shape_ = ParseSides(AfterKey(header, "shape"));
  data_ = file;

  if (std::ranges::count(shape_, 0) > 0) count_ = 0;
  for (const std::size_t side : shape_) {
    // By division, as the product of the sides may overflow.
    if (count_ > 0 && side > data_.size() / count_) RefuseNpy("cut short");
    count_ *= side;
  }
  if (count_ > data_.size() / sample_.bytes) RefuseNpy("cut short");
}

// A dtype such as `<f4` is a byte order, a kind, and a size in bytes.
void NpyFile::ParseDtype(std::string_view dtype) {
  constexpr std::string_view kKinds = "uifb";  // Those of StoredSample::Kind, and then boolean.
  sample_.order = dtype.starts_with('>') ? std::endian::big : std::endian::little;
  const std::string_view code = KindAndSize(dtype.substr(dtype.find_first_of("<>=|") == 0 ? 1 : 0));
  std::optional<SampleType> type;
  if (code.size() > 1 && kKinds.find(code[0]) != std::string_view::npos &&
      std::from_chars(code.begin() + 1, code.end(), sample_.bytes).ptr == code.end()) {
    boolean_ = code[0] == 'b';
    if (!boolean_) sample_.kind = static_cast<StoredSample::Kind>(kKinds.find(code[0]));
    if (!boolean_ || sample_.bytes == 1) type = sample_.DecodedType();
  }
  if (!type) {
    throw Error(Reason::kUnsupportedFile,
                std::format(".npy with the dtype {} is not supported, only with real numbers",
                            Quoted(dtype)));
  }
  type_ = boolean_ && sample_.keep_type ? SampleType::kBool : *type;
}

void NpyFile::Read(std::byte* out) const {
  const auto* in = reinterpret_cast<const std::byte*>(data_.data());
  const std::size_t out_bytes = SampleBytes(type_);
  if (!fortran_order_ || shape_.empty() || count_ == 0)
    return sample_.Convert(in, count_, out, out_bytes);
  // The file is a series of columns along the first axis, with the other axes in reverse order.
  const std::size_t length = shape_.front();
  const std::size_t columns = count_ / length;
  for (std::size_t column = 0; column < columns; ++column, in += length * sample_.bytes) {
    std::size_t place = 0;
    for (std::size_t axis = 1, rest = column; axis < shape_.size(); rest /= shape_[axis++]) {
      place = place * shape_[axis] + rest % shape_[axis];
    }
    sample_.Convert(in, length, out + place * out_bytes, columns * out_bytes);
  }
}

}  // namespace sluice
