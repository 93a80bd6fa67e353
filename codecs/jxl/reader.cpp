#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <string>

#include "codecs/codec_table.h"
#include "codecs/jxl/coding.h"
#include "codecs/jxl/library.h"
#include "codecs/metadata/exif.h"
#include "codecs/metadata/trailer.h"
#include "codecs/support/animation.h"
#include "codecs/support/file_view.h"

namespace sluice::codecs {
namespace {

constexpr std::size_t kJxlHeaderMemory = 256 << 20;

// One pass over a file, which stops at the `events` that it is given.
class JxlPass {
 public:
  JxlPass(std::span<const std::byte> file, int events, std::size_t memory = kJxlHeaderMemory,
          const Control& control = kNoControl)
      : runner_(control),
        allowance_(memory),
        decoder_(Jxl().JxlDecoderCreate(&allowance_), Jxl().JxlDecoderDestroy) {
    if (!decoder_) throw std::bad_alloc();
    Check(Jxl().JxlDecoderSubscribeEvents(get(), events));
    Check(Jxl().JxlDecoderSetParallelRunner(get(), JxlRunner::Run, &runner_));
    Check(Jxl().JxlDecoderSetKeepOrientation(get(), JXL_TRUE));
    Check(Jxl().JxlDecoderSetUnpremultiplyAlpha(get(), JXL_TRUE));
    Check(Jxl().JxlDecoderSetDecompressBoxes(get(), JXL_TRUE));
    Check(Jxl().JxlDecoderSetInput(get(), reinterpret_cast<const std::uint8_t*>(file.data()),
                                   file.size()));
  }

  [[nodiscard]] JxlDecoder* get() const { return decoder_.get(); }
  [[nodiscard]] JxlDecoderStatus Next() const { return Jxl().JxlDecoderProcessInput(get()); }
  void Await(JxlDecoderStatus event) const { Check(Next(), event); }

  void Check(JxlDecoderStatus status, JxlDecoderStatus wanted = JXL_DEC_SUCCESS) const {
    if (status == wanted) return;
    runner_.Rethrow();
    if (allowance_.exceeded())
      throw Unsupported(formats::kJxl, "layers far larger than the picture");
    if (status == JXL_DEC_NEED_MORE_INPUT) throw CutShort(formats::kJxl);
    throw Corrupt(formats::kJxl, "its data is damaged");
  }

  [[nodiscard]] JxlBasicInfo ReadInfo() const {
    Await(JXL_DEC_BASIC_INFO);
    JxlBasicInfo info;
    Check(Jxl().JxlDecoderGetBasicInfo(get(), &info));
    return info;
  }

 private:
  static inline const Control kNoControl;

  JxlRunner runner_;
  JxlAllowance allowance_;
  std::unique_ptr<JxlDecoder, void (*)(JxlDecoder*)> decoder_;
};

Shape JxlShapeOf(const JxlBasicInfo& info, bool keep_type) {
  const std::uint32_t bits = std::max(info.bits_per_sample, info.alpha_bits);
  const bool floats = info.exponent_bits_per_sample > 0 || bits > 16;
  const SampleType integer = bits > 8 ? SampleType::kU16 : SampleType::kU8;
  const bool halves = bits == 16 && info.exponent_bits_per_sample == kHalfExponentBits &&
                      (info.alpha_bits == 0 || info.alpha_exponent_bits == kHalfExponentBits);
  const SampleType real = halves && keep_type ? SampleType::kF16 : SampleType::kF32;
  return CheckedShape(formats::kJxl, info.xsize, info.ysize,
                      info.num_color_channels + (info.alpha_bits > 0 ? 1 : 0),
                      floats ? real : integer);
}

// Spot colours are drawn into the picture.
Warnings CheckJxlChannels(const JxlPass& pass, const JxlBasicInfo& info) {
  int unread = info.alpha_bits > 0 ? -1 : 0;
  for (std::size_t i = 0; i < info.num_extra_channels; ++i) {
    JxlExtraChannelInfo channel{};
    pass.Check(Jxl().JxlDecoderGetExtraChannelInfo(pass.get(), i, &channel));
    if (channel.type == JXL_CHANNEL_BLACK) throw Unsupported(formats::kJxl, "CMYK");
    if (channel.type != JXL_CHANNEL_SPOT_COLOR) ++unread;
  }
  if (unread <= 0) return {};
  return {"the JPEG XL's extra channels were dropped: only colour and alpha are read"};
}

std::vector<std::uint8_t> JxlProfile(const JxlPass& pass, JxlColorProfileTarget target) {
  std::size_t size = 0;
  if (Jxl().JxlDecoderGetICCProfileSize(pass.get(), target, &size) != JXL_DEC_SUCCESS) return {};
  std::vector<std::uint8_t> icc(size);
  pass.Check(Jxl().JxlDecoderGetColorAsICCProfile(pass.get(), target, icc.data(), size));
  return icc;
}

bool IsSrgb(const JxlColorEncoding& colours) {
  return colours.transfer_function == JXL_TRANSFER_FUNCTION_SRGB &&
         colours.white_point == JXL_WHITE_POINT_D65 &&
         (colours.color_space == JXL_COLOR_SPACE_GRAY || colours.primaries == JXL_PRIMARIES_SRGB);
}

// Has the pixels come in the file's own colour space, and describes that.
void ReadJxlColours(const JxlPass& pass, const JxlBasicInfo& info, Metadata& metadata) {
  pass.Await(JXL_DEC_COLOR_ENCODING);
  const auto coding = std::make_shared<JxlCoding>();
  metadata.native = coding;
  coding->peak_nits = info.intensity_target;
  coding->bits =
      std::clamp<int>(static_cast<int>(std::max(info.bits_per_sample, info.alpha_bits)), 9, 16);
  if (info.bits_per_sample <= 8 || info.bits_per_sample > 16) coding->bits = 16;
  JxlColorEncoding colours;
  const auto numbered = [&](JxlColorProfileTarget target) {
    return Jxl().JxlDecoderGetColorAsEncodedProfile(pass.get(), target, &colours) ==
           JXL_DEC_SUCCESS;
  };
  if (!numbered(JXL_COLOR_PROFILE_TARGET_ORIGINAL)) {
    metadata.icc = JxlProfile(pass, JXL_COLOR_PROFILE_TARGET_ORIGINAL);
    if (info.uses_original_profile == JXL_TRUE) return;
    // A lossy picture would come as linear sRGB, for which eight bits are too few.
    pass.Check(Jxl().JxlDecoderSetCms(pass.get(), *Jxl().JxlGetDefaultCms()));
    pass.Check(Jxl().JxlDecoderSetOutputColorProfile(pass.get(), nullptr, metadata.icc.data(),
                                                     metadata.icc.size()));
    return;
  }
  if (numbered(JXL_COLOR_PROFILE_TARGET_DATA)) coding->colours = colours;
  if (coding->colours && IsSrgb(colours)) return;
  metadata.icc = JxlProfile(pass, JXL_COLOR_PROFILE_TARGET_DATA);
  metadata.implied_profile = coding->colours.has_value();
}

// Reads the box at which `pass` stands, which may be compressed. Returns the pass's next status.
JxlDecoderStatus ReadJxlBox(const JxlPass& pass, std::vector<std::uint8_t>& content) {
  constexpr std::size_t kLargestBox = 16 << 20;
  JxlDecoderStatus status = JXL_DEC_BOX_NEED_MORE_OUTPUT;
  while (status == JXL_DEC_BOX_NEED_MORE_OUTPUT && content.size() < kLargestBox) {
    const std::size_t filled = content.size();
    content.resize(2 * filled + (64 << 10));
    pass.Check(Jxl().JxlDecoderSetBoxBuffer(pass.get(), &content[filled], content.size() - filled));
    status = pass.Next();
    content.resize(content.size() - Jxl().JxlDecoderReleaseBoxBuffer(pass.get()));
  }
  if (status != JXL_DEC_BOX_COMPLETE) content.clear();
  return status;
}

void ReadJxlBoxes(std::span<const std::byte> file, Metadata& metadata, Warnings& warnings) {
  if (file.front() != std::byte{0}) return;  // A bare codestream.
  const JxlPass pass(file, JXL_DEC_BOX | JXL_DEC_BOX_COMPLETE);
  Jxl().JxlDecoderCloseInput(pass.get());
  JxlDecoderStatus status = pass.Next();
  for (; status == JXL_DEC_BOX || status == JXL_DEC_BOX_COMPLETE; status = pass.Next()) {
    JxlBoxType name{};
    if (status != JXL_DEC_BOX) continue;
    if (Jxl().JxlDecoderGetBoxType(pass.get(), name, JXL_TRUE) != JXL_DEC_SUCCESS) break;
    const std::string_view type(name, sizeof name);
    if (type == "Exif" || type == "xml ") {
      std::vector<std::uint8_t>& block = type == "Exif" ? metadata.exif : metadata.xmp;
      if (!block.empty()) continue;
      status = ReadJxlBox(pass, block);
      if (status != JXL_DEC_BOX_COMPLETE) break;
    } else if (type == "jbrd") {
      metadata.lossless = false;  // It holds a JPEG's coefficients.
    } else if (type == "jumb" || type == "jhgm") {
      WarnOnce(warnings, type == "jumb" ? kCredentialsWarning : kGainMapWarning);
    } else if (!type.starts_with("jxl") && type != "JXL " && type != "ftyp" && type != "free") {
      WarnOnce(warnings, OwnDataWarning(formats::kJxl));
    }
  }
  metadata.exif = ExifWithin(AsText(metadata.exif));
  if (status != JXL_DEC_SUCCESS) {
    warnings.emplace_back("some of the JPEG XL's metadata was dropped: it is damaged or too large");
  }
}

FileInfo ProbeJxl(std::span<const std::byte> file, const ProbeOptions& options) {
  const JxlPass pass(file, JXL_DEC_BASIC_INFO | JXL_DEC_FRAME);
  const JxlBasicInfo info = pass.ReadInfo();
  CheckJxlChannels(pass, info);
  FileInfo still = OnePage(JxlShapeOf(info, options.keep_type), info.orientation);
  if (!options.all_frames || info.have_animation == JXL_FALSE) return still;
  std::size_t frames = 0;
  for (JxlDecoderStatus status = pass.Next(); status != JXL_DEC_SUCCESS; status = pass.Next()) {
    pass.Check(status, JXL_DEC_FRAME);
    options.CheckPageCount(++frames);
  }
  return WithFrames(std::move(still), frames, options);
}

Warnings DecodeJxl(std::span<const std::byte> file, std::span<Page> pages, const Control& control) {
  const Shape& shape = pages.front().pixels.shape;
  // Enough for a few layers of floats, each with all its channels.
  const std::size_t memory = kJxlHeaderMemory + 256 * shape.pixels();
  const JxlPass pass(
      file, JXL_DEC_BASIC_INFO | JXL_DEC_COLOR_ENCODING | JXL_DEC_FRAME | JXL_DEC_FULL_IMAGE,
      memory, control);
  const JxlBasicInfo info = pass.ReadInfo();
  CheckBuffer(pages.front().pixels, JxlShapeOf(info, KeepsType(pages.front().pixels)));
  Warnings warnings = CheckJxlChannels(pass, info);
  Metadata& metadata = pages.front().metadata;
  metadata = {.lossless = info.uses_original_profile == JXL_TRUE};
  ReadJxlColours(pass, info, metadata);

  const JxlPixelFormat format = JxlFormatOf(shape);
  const double tick =
      1000.0 * info.animation.tps_denominator / std::max(info.animation.tps_numerator, 1U);
  std::vector<double> milliseconds;
  JxlFrameHeader frame{};
  for (const Page& page : pages) {
    ThrowIfCancelled(control);
    pass.Await(JXL_DEC_FRAME);
    pass.Check(Jxl().JxlDecoderGetFrameHeader(pass.get(), &frame));
    milliseconds.push_back(frame.duration * tick);
    pass.Await(JXL_DEC_NEED_IMAGE_OUT_BUFFER);
    pass.Check(
        Jxl().JxlDecoderSetImageOutBuffer(pass.get(), &format, page.pixels.data, shape.bytes()));
    pass.Await(JXL_DEC_FULL_IMAGE);
  }
  ReadJxlBoxes(file, metadata, warnings);
  OverruleOrientation(metadata.exif, info.orientation);
  FinishFrames(pages, pages.size() + (frame.is_last == JXL_TRUE ? 0 : 1), milliseconds,
               info.animation.num_loops, warnings);
  return warnings;
}

}  // namespace

const FormatReader kJxlReader{ProbeJxl, DecodeJxl};

}  // namespace sluice::codecs
