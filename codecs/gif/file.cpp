#include "codecs/gif/file.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <string>

#include "codecs/support/file_view.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

// An extension is a series of blocks, each of which begins with a byte for its length.
std::string_view BlockData(const GifByteType* block) {
  if (block == nullptr) return {};
  return {reinterpret_cast<const char*>(block + 1), block[0]};
}

void CloseGif(GifFileType* gif) { DGifCloseFile(gif, nullptr); }

}  // namespace

GifFile::GifFile(std::span<const std::byte> file) : rest_(file), gif_(nullptr, CloseGif) {
  int error = D_GIF_SUCCEEDED;
  gif_.reset(DGifOpen(this, Read, &error));
  if (gif_ == nullptr) Refuse(error);
  if (!FindFrame()) throw Corrupt(formats::kGif, "it holds no picture");
  past_first_frame_ = true;
}

void GifFile::Check(int status) const {
  if (status != GIF_OK) Refuse(gif_->Error);
}

bool GifFile::NextFrame() {
  GifByteType* block = nullptr;
  do {
    Check(DGifGetCodeNext(get(), &block));
  } while (block != nullptr);
  return FindFrame();
}

int GifFile::Read(GifFileType* gif, GifByteType* out, int count) {
  GifFile& file = *static_cast<GifFile*>(gif->UserData);
  // Some programs end the file without the empty block that ends a frame. After a length of 1, the
  // same byte would be data.
  if (file.in_frame_ && count == 1 && AsText(file.rest_) == ";" &&
      *(file.rest_.data() - 1) != std::byte{1}) {
    *out = 0;
    return 1;
  }
  if (static_cast<std::size_t>(count) > file.rest_.size()) {
    file.cut_short_ = true;
    return 0;
  }
  std::memcpy(out, file.rest_.data(), count);
  file.rest_ = file.rest_.subspan(count);
  return count;
}

void GifFile::Refuse(int error) const {
  if (cut_short_) throw CutShort(formats::kGif);
  if (error == D_GIF_ERR_NOT_ENOUGH_MEM) throw std::bad_alloc();
  const bool of_pixels = error == D_GIF_ERR_IMAGE_DEFECT || error == D_GIF_ERR_EOF_TOO_SOON;
  throw Corrupt(formats::kGif, of_pixels ? kGifPixelDamage : "one of its blocks makes no sense");
}

bool GifFile::FindFrame() {
  in_frame_ = false;
  transparent_index_ = NO_TRANSPARENT_COLOR;
  disposal_ = DISPOSAL_UNSPECIFIED;
  delay_ = 0;
  while (true) {
    // Some programs leave stray bytes between blocks, or leave out the file's last byte.
    rest_ = rest_.subspan(std::min(AsText(rest_).find_first_of(",!;"), rest_.size()));
    if (rest_.empty() && past_first_frame_) return false;

    GifRecordType record = UNDEFINED_RECORD_TYPE;
    Check(DGifGetRecordType(get(), &record));
    if (record == TERMINATE_RECORD_TYPE) return false;
    if (record == IMAGE_DESC_RECORD_TYPE) break;
    ReadExtension();
  }
  const std::span<const std::byte> header = rest_;
  Check(DGifGetImageHeader(get()));
  root_bits_ = std::to_integer<int>(header[header.size() - rest_.size() - 1]);  // Its last byte.
  in_frame_ = true;
  return true;
}

void GifFile::ReadExtension() {
  int kind = 0;
  GifByteType* block = nullptr;
  Check(DGifGetExtension(get(), &kind, &block));
  const std::string first(BlockData(block));
  const bool profile = kind == APPLICATION_EXT_FUNC_CODE && first == "ICCRGBG1012";
  const bool xmp = kind == APPLICATION_EXT_FUNC_CODE && first == "XMP DataXMP";
  const bool loops =
      kind == APPLICATION_EXT_FUNC_CODE && (first == "NETSCAPE2.0" || first == "ANIMEXTS1.0");

  // XMP is not cut into blocks: what looks like their lengths is part of its text.
  std::string content;
  while (block != nullptr) {
    Check(DGifGetExtensionNext(get(), &block));
    if (xmp && block != nullptr) content += static_cast<char>(block[0]);
    if (xmp || profile || loops) content += BlockData(block);
  }

  auto& [metadata, warnings] = extensions_;
  if (profile) metadata.icc = AsBytes(content);
  // It ends in the bytes 1, 255, 254 and so on, which bring any reader of blocks to the end.
  if (xmp) metadata.xmp = AsBytes(content.substr(0, content.find("\x01\xFF")));
  if (kind == COMMENT_EXT_FUNC_CODE) WarnOnce(warnings, "the GIF's comment was dropped");
  if (loops && content.size() >= 3 && content[0] == 1) {
    const std::uint32_t repeats = AsNumber(content.substr(1, 2), std::endian::little);
    plays_ = repeats == 0 ? 0 : repeats + 1;
  }
  if (kind == GRAPHICS_EXT_FUNC_CODE) {
    // Its first bit says whether its fourth byte is a transparent index. It may have more.
    const bool transparent = !first.empty() && (first[0] & 1) != 0;
    if (transparent && first.size() < 4 && !past_first_frame_) {
      throw Corrupt(formats::kGif, "its graphic control block lacks the transparent colour");
    }
    if (first.size() < 4) return;
    disposal_ = first[0] >> 2 & 7;
    delay_ = static_cast<int>(AsNumber(first.substr(1, 2), std::endian::little));
    transparent_index_ = transparent ? static_cast<GifByteType>(first[3]) : NO_TRANSPARENT_COLOR;
  }
}

}  // namespace sluice::codecs
