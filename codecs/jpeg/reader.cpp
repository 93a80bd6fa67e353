// Calls libjpeg itself: OpenCV hides its warnings, the only sign that part of a picture is missing.

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <format>
#include <memory>
#include <new>

// jerror.h depends on the configuration that jpeglib.h brings.
#include <jpeglib.h>

#include <jerror.h>

#include "codecs/codec_table.h"
#include "codecs/jpeg/comments.h"
#include "codecs/jpeg/device_jpeg.h"
#include "codecs/jpeg/segments.h"
#include "codecs/metadata/exif.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"

namespace sluice::codecs {
namespace {

// Each scan costs a pass over the picture, and real files have about ten.
constexpr int kMaxScans = 500;

constexpr int kIptcMarker = JPEG_APP0 + 13;
constexpr int kAdobeMarker = JPEG_APP0 + 14;

// libjpeg keeps all its state in the decompressor, so an exception may unwind through it.
[[noreturn]] void ThrowError(j_common_ptr jpeg) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  jpeg->err->format_message(jpeg, message.data());
  switch (jpeg->err->msg_code) {
    case JWRN_JPEG_EOF:
      throw CutShort(formats::kJpeg);
    case JWRN_HIT_MARKER:
      throw Corrupt(formats::kJpeg, "its pixel data is cut short");
    case JERR_OUT_OF_MEMORY:
      throw std::bad_alloc();
    case JERR_CONVERSION_NOTIMPL:
    case JERR_FRACT_SAMPLE_NOTIMPL:
    case JERR_IMAGE_TOO_BIG:
    case JERR_SOF_UNSUPPORTED:
      throw Unsupported(formats::kJpeg, std::format("this coding ({})", message.data()));
    default:
      throw Corrupt(formats::kJpeg, message.data());
  }
}

// After these warnings libjpeg would make pixels up. Others, such as for stray bytes, are harmless.
void ThrowIfPixelsAreLost(j_common_ptr jpeg, int level) {
  if (level < 0) ++jpeg->err->num_warnings;
  constexpr std::array kLosses{JWRN_JPEG_EOF,       JWRN_HIT_MARKER,  JWRN_HUFF_BAD_CODE,
                               JWRN_ARITH_BAD_CODE, JWRN_MUST_RESYNC, JWRN_BOGUS_PROGRESSION};
  if (std::ranges::count(kLosses, jpeg->err->msg_code) > 0) ThrowError(jpeg);
}

void LimitScans(j_common_ptr jpeg) {
  if (reinterpret_cast<j_decompress_ptr>(jpeg)->input_scan_number > kMaxScans) {
    throw Unsupported(formats::kJpeg, std::format("more than {} scans", kMaxScans));
  }
}

HuffmanCode CodeOf(const JHUFF_TBL& table, bool is_dc) {
  HuffmanCode code{.is_dc = is_dc};
  std::copy_n(&table.bits[1], code.counts.size(), code.counts.begin());
  std::ranges::copy(table.huffval, code.symbols.begin());
  return code;
}

// The first segment for which this holds is the file's EXIF.
bool IsExifSegment(int marker, std::string_view segment) {
  return marker == kJpegApp1 && segment.starts_with(kExifLabel) && segment != kExifLabel;
}

class JpegReader {
 public:
  explicit JpegReader(std::span<const std::byte> file) {
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = ThrowError;
    errors_.emit_message = ThrowIfPixelsAreLost;
    jpeg_create_decompress(&jpeg_);
    jpeg_.progress = &progress_;
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  }

  void KeepExif() { jpeg_save_markers(&jpeg_, kJpegApp1, 0xFFFF); }

  void KeepMetadata() {
    for (int marker = kJpegApp1; marker <= JPEG_APP0 + 15; ++marker) {
      if (marker != kAdobeMarker)
        jpeg_save_markers(&jpeg_, marker, marker <= kJpegApp2 ? 0xFFFF : 1);
    }
    jpeg_save_markers(&jpeg_, JPEG_COM, 0xFFFF);
  }

  PageInfo ReadHeader() {
    jpeg_read_header(&jpeg_, TRUE);
    if (jpeg_.data_precision != 8) {
      throw Unsupported(formats::kJpeg, std::format("{}-bit samples", jpeg_.data_precision));
    }
    if (jpeg_.jpeg_color_space == JCS_UNKNOWN) {
      throw Unsupported(formats::kJpeg, std::format("{} components", jpeg_.num_components));
    }
    PageInfo info{CheckedShape(formats::kJpeg, jpeg_.image_width, jpeg_.image_height,
                               jpeg_.num_components, SampleType::kU8),
                  {.colours = jpeg_.num_components}};
    for (const auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::span segment(marker->data, marker->data_length);
      if (!IsExifSegment(marker->marker, AsText(segment))) continue;
      info.orientation = ExifOrientation(segment.subspan(kExifLabel.size()));
      break;
    }
    return info;
  }

  Decoded ReadMetadata(bool cmyk_to_rgb) {
    Decoded decoded;
    JpegComments comments;
    for (const auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view segment = AsText(std::span(marker->data, marker->data_length));
      if (marker->marker == JPEG_COM) {
        comments.segments += JpegSegment(JPEG_COM, "", segment);
      } else {
        ReadSegment(marker->marker, segment, decoded);
      }
    }
    if (!comments.segments.empty()) decoded.metadata.native = comments.Clone();
    if (cmyk_to_rgb) {
      decoded.warnings.emplace_back(kCmykWarning);
    } else {
      decoded.metadata.icc = ReadProfile();
    }
    const double to_inches = jpeg_.density_unit == 2 ? 2.54 : 1;
    decoded.metadata.resolution = {jpeg_.X_density * to_inches, jpeg_.Y_density * to_inches,
                                   jpeg_.density_unit != 0};
    return decoded;
  }

  // Whether a GPU decodes the file as libjpeg does: one Huffman scan of grey or YCbCr in a common
  // sampling, with nothing left to a decoder's guess.
  [[nodiscard]] bool SuitsDevice() const {
    const std::span components(jpeg_.comp_info, jpeg_.num_components);
    if (errors_.num_warnings > 0 || jpeg_.progressive_mode == TRUE || jpeg_.arith_code == TRUE ||
        jpeg_.comps_in_scan != jpeg_.num_components || jpeg_.Ss != 0 || jpeg_.Se != DCTSIZE2 - 1 ||
        jpeg_.Ah != 0 || jpeg_.Al != 0 ||
        !std::ranges::all_of(components, [&](const auto& it) { return SuitsDevice(it); })) {
      return false;
    }
    return components.size() == 1 ||
           (jpeg_.jpeg_color_space == JCS_YCbCr &&
            (jpeg_.saw_Adobe_marker == FALSE || jpeg_.Adobe_transform == 1) &&
            components[1].dc_tbl_no == components[2].dc_tbl_no &&
            components[1].ac_tbl_no == components[2].ac_tbl_no);
  }

  // For a file that SuitsDevice: the count of bytes after its picture. Nothing if that is not
  // whole.
  [[nodiscard]] std::optional<std::size_t> BytesAfterWholeScan(const SegmentWalker& walk) const {
    const auto mcus = [](std::size_t pixels, std::size_t blocks) {
      return (pixels + DCTSIZE * blocks - 1) / (DCTSIZE * blocks);
    };
    const jpeg_component_info& luma = jpeg_.comp_info[0];
    const jpeg_component_info& chroma = jpeg_.comp_info[jpeg_.num_components - 1];
    const unsigned luma_blocks = luma.h_samp_factor * luma.v_samp_factor;
    const ScanLayout layout{.codes = {CodeOf(*jpeg_.dc_huff_tbl_ptrs[luma.dc_tbl_no], true),
                                      CodeOf(*jpeg_.ac_huff_tbl_ptrs[luma.ac_tbl_no], false),
                                      CodeOf(*jpeg_.dc_huff_tbl_ptrs[chroma.dc_tbl_no], true),
                                      CodeOf(*jpeg_.ac_huff_tbl_ptrs[chroma.ac_tbl_no], false)},
                            .luma_blocks = luma_blocks,
                            .blocks = luma_blocks + jpeg_.num_components - 1,
                            .mcus = mcus(jpeg_.image_width, luma.h_samp_factor) *
                                    mcus(jpeg_.image_height, luma.v_samp_factor),
                            .restart_interval = jpeg_.restart_interval};
    const std::span rest(jpeg_.src->next_input_byte, jpeg_.src->bytes_in_buffer);
    const std::optional<std::size_t> scan = WholeScanBytes(std::as_bytes(rest), layout, walk);
    return scan ? std::optional(rest.size() - *scan) : std::nullopt;
  }

  void ReadPixels(ImageView pixels, const Cancelled& cancelled) {
    jpeg_start_decompress(&jpeg_);
    if (LacksScans()) throw Corrupt(formats::kJpeg, "it is cut short of its last scans");
    const Shape line{pixels.shape.width, 1, jpeg_.num_components};
    std::vector<std::byte> inks(line.channels > pixels.shape.channels ? line.bytes() : 0);
    for (int y = 0; y < pixels.shape.height; ++y) {
      ThrowIfCancelled(cancelled);
      std::byte* row = pixels.data + y * pixels.shape.row_bytes();
      std::byte* target = inks.empty() ? row : inks.data();
      auto* samples = reinterpret_cast<JSAMPLE*>(target);
      jpeg_read_scanlines(&jpeg_, &samples, 1);
      // Adobe's CMYK is inverted: 255 is no ink.
      if (IsCmyk() && jpeg_.saw_Adobe_marker == TRUE)
        std::transform(target, target + line.bytes(), target, std::bit_not());
      if (!inks.empty()) CmykToRgb({target, line}, row);
    }
    jpeg_finish_decompress(&jpeg_);
  }

 private:
  [[nodiscard]] bool IsCmyk() const { return jpeg_.num_components == 4; }

  [[nodiscard]] bool SuitsDevice(const jpeg_component_info& component) const {
    constexpr int kBaselineTables = 2;
    const int index = component.component_index;
    const int most_blocks = index == 0 && jpeg_.num_components == 3 ? 2 : 1;
    if (component.component_id > 3 ||
        component.component_id != jpeg_.comp_info[0].component_id + index ||
        jpeg_.cur_comp_info[index] != &component ||
        std::max(component.h_samp_factor, component.v_samp_factor) > most_blocks ||
        std::max(component.dc_tbl_no, component.ac_tbl_no) >= kBaselineTables ||
        component.quant_tbl_no >= NUM_QUANT_TBLS) {
      return false;
    }
    const JQUANT_TBL* steps = jpeg_.quant_tbl_ptrs[component.quant_tbl_no];
    return steps != nullptr && std::ranges::max(steps->quantval) <= 255 &&
           jpeg_.dc_huff_tbl_ptrs[component.dc_tbl_no] != nullptr &&
           jpeg_.ac_huff_tbl_ptrs[component.ac_tbl_no] != nullptr;
  }

  static void ReadSegment(int marker, std::string_view segment, Decoded& decoded) {
    Metadata& metadata = decoded.metadata;
    const auto warn = [&](const std::string& warning) { WarnOnce(decoded.warnings, warning); };
    if (marker == kIptcMarker) {
      warn("the JPEG's IPTC and Photoshop resources were dropped");
    } else if (IsExifSegment(marker, segment) && metadata.exif.empty()) {
      metadata.exif = AsBytes(segment.substr(kExifLabel.size()));
    } else if (segment.starts_with(kXmpLabel) && metadata.xmp.empty()) {
      metadata.xmp = AsBytes(segment.substr(kXmpLabel.size()));
    } else if (segment.starts_with("http://ns.adobe.com/xmp/extension/")) {
      warn("the extended part of the XMP was dropped");
    } else if (segment.starts_with("MPF")) {
      warn("the JPEG's further pictures (previews, gain maps or other views) were dropped");
    } else if (!segment.starts_with(kIccLabel)) {
      warn(std::format("the JPEG's APP{} segment was dropped", marker - JPEG_APP0));
    }
  }

  std::vector<std::uint8_t> ReadProfile() {
    JOCTET* data = nullptr;
    unsigned size = 0;
    jpeg_read_icc_profile(&jpeg_, &data, &size);
    const std::unique_ptr<JOCTET, void (*)(void*)> owner(data, std::free);
    return {data, data + size};
  }

  // libjpeg gives no warning for a file that ends between two scans.
  [[nodiscard]] bool LacksScans() const {
    if (jpeg_.progressive_mode == FALSE) {
      return std::any_of(jpeg_.comp_info, jpeg_.comp_info + jpeg_.num_components,
                         [](const auto& component) { return component.quant_table == nullptr; });
    }
    return std::any_of(
        jpeg_.coef_bits, jpeg_.coef_bits + jpeg_.num_components,
        [](const auto& missing_bits) { return std::ranges::count(missing_bits, 0) != DCTSIZE2; });
  }

  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{.progress_monitor = LimitScans};
  jpeg_decompress_struct jpeg_{};
  std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> cleanup_{
      &jpeg_, jpeg_destroy_decompress};
};

FileInfo ProbeJpeg(std::span<const std::byte> file, const ProbeOptions& /*options*/) {
  JpegReader reader(file);
  reader.KeepExif();
  const PageInfo page = reader.ReadHeader();
  return {.pages = {page}, .device_decodable = reader.SuitsDevice()};
}

Decoded DecodeJpeg(std::span<const std::byte> file, ImageView pixels, const Cancelled& cancelled) {
  JpegReader reader(file);
  reader.KeepMetadata();
  const bool cmyk_to_rgb = CheckBufferAsksForRgb(pixels, reader.ReadHeader());
  Decoded decoded = reader.ReadMetadata(cmyk_to_rgb);
  reader.ReadPixels(pixels, cancelled);
  return decoded;
}

}  // namespace

const FormatReader kJpegReader{ProbeJpeg, DecodeOnlyPage<DecodeJpeg>};

std::optional<ValidatedJpeg> ValidateJpeg(std::span<const std::byte> file,
                                          const SegmentWalker& walk) {
  JpegReader reader(file);
  reader.KeepMetadata();
  const PageInfo page = reader.ReadHeader();
  const auto trailing = reader.SuitsDevice() ? reader.BytesAfterWholeScan(walk) : std::nullopt;
  if (!trailing) return std::nullopt;
  ValidatedJpeg validated{file.first(file.size() - *trailing),
                          reader.ReadMetadata(/*cmyk_to_rgb=*/false)};
  CompleteMetadata(validated.decoded.metadata, page);
  return validated;
}

}  // namespace sluice::codecs
