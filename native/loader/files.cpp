#include "native/loader/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "codecs/codecs.h"
#include "common/base/descriptor.h"
#include "native/host.h"

namespace sluice::native {
namespace {

constexpr std::size_t kMostFileBytes = std::size_t{4} << 30;

[[noreturn]] void CannotRead(const std::string& cause) {
  throw Error(Reason::kBadRequest, "cannot read it: " + cause);
}

void Read(File& file, const std::string& path) {
  if (path.find('\0') != std::string::npos) CannotRead("its name has a null byte");
  // A pipe without a writer would block the opening.
  const Descriptor opened(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat facts{};
  if (!opened.valid() || fstat(opened.get(), &facts) != 0)
    CannotRead(std::generic_category().message(errno));
  if (!S_ISREG(facts.st_mode)) CannotRead("it is not a regular file");
  const auto size = static_cast<std::size_t>(facts.st_size);
  if (size > kMostFileBytes) throw Error(Reason::kTooLarge, "it is larger than 4 GiB");
  file.contents = std::make_shared_for_overwrite<std::byte[]>(size);
  std::size_t done = 0;
  for (ssize_t count = 1; done < size && count > 0; done += count) {
    count = TEMP_FAILURE_RETRY(read(opened.get(), file.contents.get() + done, size - done));
    if (count < 0) CannotRead(std::generic_category().message(errno));
  }
  file.bytes = {file.contents.get(), done};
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
