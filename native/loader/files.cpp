#include "native/loader/files.h"

#include "codecs/codecs.h"
#include "common/base/regular_file.h"
#include "native/host.h"

namespace sluice::native {
namespace {

constexpr std::size_t kMostFileBytes = std::size_t{4} << 30;

void Read(File& file, const std::string& path) {
  if (path.find('\0') != std::string::npos) throw UnreadableFile("its name has a null byte");
  file.bytes = ReadRegularFile(path, [&](std::size_t size) {
    if (size > kMostFileBytes) throw Error(Reason::kTooLarge, "it is larger than 4 GiB");
    file.contents = std::make_shared_for_overwrite<std::byte[]>(size);
    return std::span(file.contents.get(), size);
  });
}

}  // namespace

void ForEachGoodFile(std::span<File> files, const std::function<void(std::size_t)>& body) {
  ParallelFor(files.size(), [&](std::size_t i) {
    try {
      if (files[i].status.ok()) body(i);
    } catch (const std::exception&) {
      files[i].status = CurrentExceptionStatus();
    }
  });
}

void ReadFiles(std::span<File> files) {
  ForEachGoodFile(files, [&](std::size_t i) {
    File& file = files[i];
    if (file.path && file.contents == nullptr) Read(file, *file.path);
  });
}

std::vector<Shape> DisplayedShapes(std::span<File> files) {
  ReadFiles(files);
  std::vector<Shape> shapes(files.size());
  ForEachGoodFile(files, [&](std::size_t i) {
    const codecs::PageInfo page = codecs::Probe(files[i].bytes).pages.front();
    shapes[i] = Displayed(page.shape, page.orientation);
  });
  return shapes;
}

}  // namespace sluice::native
