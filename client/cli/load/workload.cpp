#include "client/cli/load/workload.h"

#include <format>
#include <utility>

#include "client/cli/files.h"
#include "client/cli/helper_requests.h"
#include "client/cli/interrupts.h"
#include "client/cli/load/synthetic.h"
#include "client/cli/storage/local/walk.h"
#include "common/base/names.h"

namespace sluice::cli {
namespace {

constexpr int kSyntheticImages = 8;
constexpr int kFolderImages = 64;
constexpr std::size_t kEnoughBytes = std::size_t{256} << 20;

// Whether to stop adding images. The limit on bytes applies only from two images on, as with one a
// swapped result would look right.
bool IsEnough(const std::vector<TestImage>& images, int wanted) {
  return std::ssize(images) >= wanted || (images.size() >= 2 && TotalBytes(images) >= kEnoughBytes);
}

Input Encoded(Input pixels, const LoadCommand& command, HelperRequests& helper) {
  Encoding encoding = command.recipe.encoding;
  encoding.format = command.encode;
  try {
    Result file = helper.Convert(std::move(pixels), encoding);
    if (file.report.shape == command.shape) return {.bytes = std::move(file.bytes)};
    throw Error(Reason::kFormatCannotHold, "");
  } catch (const Error& error) {
    if (error.reason() != Reason::kFormatCannotHold) throw;
    throw Error(
        Reason::kBadOption,
        std::format("--encode {} cannot hold --channels {} of --type {}", Name(command.encode),
                    command.shape.channels, Name(command.shape.type)));
  }
}

// Painting takes seconds and gigabytes, so it waits until the server is known to take the size.
void CheckSyntheticSize(const Shape& shape, const ServerLink& server) {
  const auto check = [](std::uint64_t size, std::uint64_t limit, const char* unit,
                        const char* flag) {
    if (size <= limit) return;
    throw Error(Reason::kTooLarge,
                std::format("a synthetic image has {} {}; the server's limit is {} ({})", size,
                            unit, limit, flag));
  };
  check(shape.pixels(), server.Limit("max_pixels"), "pixels", "--max-megapixels");
  check(shape.bytes(), server.Limit("max_image_bytes"), "bytes", "--max-image-mib");
}

std::vector<TestImage> Paint(const LoadCommand& command, const ServerLink& server) {
  CheckSyntheticSize(command.shape, server);
  std::optional<HelperRequests> helper;
  if (command.encode != Format::kRaw) helper.emplace(server);
  std::vector<TestImage> images;
  do {
    std::vector<std::byte> pixels(command.shape.bytes());
    PaintPhoto(command.schedule.seed * 10'000 + images.size(), {pixels.data(), command.shape});
    Input input{.bytes = Bytes(std::move(pixels)), .raw = command.shape};
    if (helper) input = Encoded(std::move(input), command, *helper);
    images.push_back({std::format("synthetic image {}", images.size() + 1), std::move(input)});
  } while (!IsEnough(images, command.images.value_or(kSyntheticImages)) && !Interrupted());
  return images;
}

std::vector<TestImage> Read(const LoadCommand& command, std::uint64_t max_file_bytes) {
  std::vector<TestImage> images;
  Walk walk({command.input}, {});
  while (const std::optional<Entry> found = walk.Next()) {
    try {
      if (found->kind == Entry::Kind::kUnreadableFolder) {
        throw Error(Reason::kBadOption, found->error);
      }
      if (!IsImage(*found)) continue;
      images.push_back({found->path, {.bytes = ReadFile(found->path, max_file_bytes)}});
    } catch (const Error& error) {
      throw Error(Reason::kBadOption, std::format("{}: {}", found->path.string(), error.what()));
    }
    if (IsEnough(images, command.images.value_or(kFolderImages))) break;
  }
  if (images.empty()) {
    throw Error(Reason::kBadOption, std::format("no images found in {}", command.input.string()));
  }
  return images;
}

}  // namespace

std::vector<TestImage> MakeWorkload(const LoadCommand& command, const ServerLink& server) {
  return command.input.empty() ? Paint(command, server) : Read(command, server.max_file_bytes());
}

std::size_t TotalBytes(const std::vector<TestImage>& images) {
  std::size_t bytes = 0;
  for (const TestImage& image : images) bytes += image.input.bytes.size();
  return bytes;
}

}  // namespace sluice::cli
