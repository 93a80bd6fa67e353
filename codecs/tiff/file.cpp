#include "codecs/tiff/file.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <new>

#include "codecs/support/refusals.h"
#include "common/base/text.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

std::string Message(const char* format, va_list arguments) {
  std::array<char, 256> message{};
  std::vsnprintf(message.data(), message.size(), format, arguments);
  return message.data();
}

TiffFile& FileOf(void* handle) { return *static_cast<TiffFile*>(handle); }

}  // namespace

TiffFile::TiffFile(std::span<const std::byte> file) : input_(file) { Open("r"); }

TiffFile::TiffFile(std::vector<std::uint8_t>& file, const char* mode) : output_(&file) {
  Open(mode);
}

void TiffFile::Check(bool succeeded) const {
  if (fault_) throw Error(*fault_);
  if (succeeded) return;
  if (output_ != nullptr) {
    throw Error(Reason::kInternal, "libtiff could not write the TIFF: " + last_error_);
  }
  if (ran_out_) throw CutShort(formats::kTiff);
  constexpr std::array kLimits{"can not handle", "cannot handle", "not supported",
                               "not implemented"};
  const std::string lower = Lower(last_error_);
  if (std::ranges::any_of(kLimits,
                          [&](auto words) { return lower.find(words) != std::string::npos; })) {
    throw Unsupported(formats::kTiff, "this way to store samples (" + Printable(last_error_) + ")");
  }
  throw Corrupt(formats::kTiff, last_error_);
}

void TiffFile::Refuse(std::string_view damage) const {
  throw ran_out_ ? CutShort(formats::kTiff) : Corrupt(formats::kTiff, damage);
}

std::span<const std::byte> TiffFile::Take(std::size_t offset, std::size_t count) {
  auto part = input_.subspan(std::min(offset, input_.size()));
  ran_out_ |= count > part.size();
  part = part.first(std::min(count, part.size()));
  if (part.size() > allowance_) {
    fault_ = Corrupt(formats::kTiff, "its tags or strips claim the same bytes again and again");
    return {};
  }
  allowance_ -= part.size();
  return part;
}

void TiffFile::GoTo(std::size_t offset) {
  if (TIFFCurrentDirOffset(get()) != offset) Check(TIFFSetSubDirectory(get(), offset) != 0);
}

void TiffFile::Open(const char* mode) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), NoteError, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), NoteWarning, this);
  const auto close = [](thandle_t /*handle*/) { return 0; };
  const auto file_size = [](thandle_t handle) -> toff_t { return FileOf(handle).size(); };
  tiff_.reset(TIFFClientOpenExt("TIFF", mode, this, Read, Write, Seek, close, file_size, nullptr,
                                nullptr, options.get()));
  Check(tiff_ != nullptr);
}

// After these messages the JPEG and fax decoders make pixels up, and report success.
void TiffFile::NoteLoss(const std::string& message) {
  constexpr std::array kLosses{"improper jpeg strip", "bad huffman code", "bad arithmetic code",
                               "instead of rst",      "bad code word",    "line length mismatch"};
  const std::string lower = Lower(message);
  const auto says = [&](const char* words) { return lower.find(words) != std::string::npos; };
  if (says("premature")) fault_ = CutShort(formats::kTiff);
  if (!fault_ && std::ranges::any_of(kLosses, says)) fault_ = Corrupt(formats::kTiff, message);
}

tmsize_t TiffFile::Read(thandle_t handle, void* out, tmsize_t count) {
  TiffFile& file = FileOf(handle);
  const std::span<const std::byte> part = file.Take(file.position_, count);
  std::ranges::copy(part, static_cast<std::byte*>(out));
  file.position_ += part.size();
  return std::ssize(part);
}

tmsize_t TiffFile::Write(thandle_t handle, void* bytes, tmsize_t count) {
  TiffFile& file = FileOf(handle);
  try {
    file.output_->resize(std::max(file.size(), file.position_ + count));
  } catch (const std::bad_alloc&) {
    return 0;  // Closing writes too, and must not throw.
  }
  std::memcpy(file.output_->data() + file.position_, bytes, count);
  file.position_ += count;
  return count;
}

toff_t TiffFile::Seek(thandle_t handle, toff_t offset, int whence) {
  TiffFile& file = FileOf(handle);
  if (whence == SEEK_CUR) offset += file.position_;
  if (whence == SEEK_END) offset += file.size();
  return file.position_ = offset;
}

int TiffFile::NoteError(TIFF* /*tiff*/, void* handle, const char* /*module*/, const char* format,
                        va_list arguments) {
  TiffFile& file = FileOf(handle);
  file.last_error_ = Message(format, arguments);
  file.NoteLoss(file.last_error_);
  return 1;
}

int TiffFile::NoteWarning(TIFF* /*tiff*/, void* handle, const char* /*module*/, const char* format,
                          va_list arguments) {
  FileOf(handle).NoteLoss(Message(format, arguments));
  return 1;
}

}  // namespace sluice::codecs
