#include "tests/codecs/support.h"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <random>

#include "common/base/names.h"

namespace sluice {

void PrintTo(const Shape& shape, std::ostream* out) {
  *out << shape.width << 'x' << shape.height << 'x' << shape.channels << ' ' << Name(shape.type);
}

}  // namespace sluice

namespace sluice::codecs {
namespace {

ImageView View(Picture& picture) {
  return {reinterpret_cast<std::byte*>(picture.pixels.data()), picture.shape};
}

std::vector<Format> WrittenFormats() {
  std::vector<Format> formats;
  for (const FormatInfo* row : AllFormats()) {
    if (row->output != nullptr && !row->signature.empty()) formats.push_back(row->output->format);
  }
  return formats;
}

}  // namespace

const std::vector<Format> kFormats = WrittenFormats();

std::string Repeat(const std::string& bytes, std::size_t times) {
  std::string repeated;
  for (std::size_t i = 0; i < times; ++i) repeated += bytes;
  return repeated;
}

std::string LittleEndian(std::uint32_t number, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i) text += static_cast<char>(number >> (8 * i));
  return text;
}

Picture Noise(const Shape& shape) {
  std::mt19937 random(shape.bytes());
  Picture picture{shape, std::string(shape.bytes(), 0)};
  for (char& byte : picture.pixels) byte = static_cast<char>(1 + random() % 255);
  return picture;
}

Shape HeldBy(Format format, Shape shape) {
  shape.type = *OutputOf(format).types.begin();
  return shape;
}

int Distance(const std::string& a, const std::string& b) {
  if (a.size() != b.size()) return 256;
  int distance = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const int difference = static_cast<std::uint8_t>(a[i]) - static_cast<std::uint8_t>(b[i]);
    distance = std::max(distance, std::abs(difference));
  }
  return distance;
}

PageInfo ProbePage(const std::string& file) {
  return Probe(std::as_bytes(std::span(file))).pages.front();
}

Picture Read(const std::string& file) {
  const auto bytes = std::as_bytes(std::span(file));
  const FileInfo info = Probe(bytes);
  const Shape& shape = info.pages.front().shape;
  // As a server's budget would.
  if (shape.bytes() > (32 << 20)) throw Error(Reason::kTooLarge, "over the test's budget");
  Picture picture{shape, std::string(shape.bytes(), 0)};
  Page page{View(picture)};
  picture.warnings = Decode(bytes, info, {&page, 1});
  picture.metadata = std::move(page.metadata);
  return picture;
}

std::vector<ResultPage> Unchanged(std::span<const Page> pages) {
  std::vector<ResultPage> results;
  for (const Page& page : pages) {
    const Shape& shape = page.pixels.shape;
    results.push_back({page.pixels, page.metadata, {shape, shape, page.metadata.LayoutOf(shape)}});
  }
  return results;
}

Written Write(Picture picture, const EncodeOptions& options) {
  const Page page{View(picture), picture.metadata};
  const Encoded encoded = Encode(Unchanged({&page, 1}), options);
  return {Samples(encoded.bytes), encoded.shape, encoded.warnings};
}

std::string FileContents(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

Status Outcome(const std::function<void()>& action) {
  try {
    action();
    return {};
  } catch (const Error& error) {
    return error.status();
  }
}

testing::AssertionResult Fails(const std::function<void()>& action, Reason reason,
                               const std::string& cause) {
  const Status status = Outcome(action);
  if (status.ok()) return testing::AssertionFailure() << "it succeeded";
  return testing::AssertionResult(status.reason == reason &&
                                  status.message.find(cause) != std::string::npos)
         << Name(status.reason) << ": " << status.message;
}

testing::AssertionResult IsRefused(const std::string& file, Reason reason,
                                   const std::string& cause) {
  return Fails([&] { Read(file); }, reason, cause);
}

}  // namespace sluice::codecs
