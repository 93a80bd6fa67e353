// libjpeg's warnings are the only sign that part of a picture is missing, so each one is judged.

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <format>
#include <memory>
#include <new>
#include <optional>
#include <vector>

// jerror.h depends on the configuration that jpeglib.h brings.
#include <jpeglib.h>

#include <jerror.h>

#include "codecs/codec_table.h"
#include "codecs/jpeg/libjpeg_tables.h"
#include "codecs/jpeg/picture_end.h"
#include "codecs/jpeg/reader.h"
#include "codecs/jpeg/segments.h"
#include "codecs/metadata/exif.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"

namespace sluice::codecs {
namespace {

// Each scan costs a pass over the picture, and real files have about ten.
constexpr int kMaxScans = 500;

constexpr int kAdobeMarker = JPEG_APP0 + 14;

class JpegReader {
 public:
  explicit JpegReader(std::span<const std::byte> file) : file_(AsText(file)) {
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = [](j_common_ptr jpeg) { Of(jpeg).ThrowFault(); };
    errors_.emit_message = [](j_common_ptr jpeg, int level) { Of(jpeg).NoteMessage(level); };
    jpeg_.client_data = this;
    jpeg_create_decompress(&jpeg_);
    jpeg_.progress = &progress_;
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  }

  void KeepExif() { jpeg_save_markers(&jpeg_, kJpegApp1, 0xFFFF); }

  void KeepMetadata() {
    constexpr unsigned kLabelBytes = 32;
    for (int marker = kJpegApp1; marker <= JPEG_APP0 + 15; ++marker) {
      if (marker != kAdobeMarker)
        jpeg_save_markers(&jpeg_, marker,
                          marker <= kJpegApp2 || marker == kJpegApp13 ? 0xFFFF : kLabelBytes);
    }
    jpeg_save_markers(&jpeg_, JPEG_COM, 0xFFFF);
  }

  PageInfo ReadHeader() {
    jpeg_read_header(&jpeg_, TRUE);
    scan_start_ = file_.size() - jpeg_.src->bytes_in_buffer;
    for (const auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      segments_.push_back({marker->marker, AsText(std::span(marker->data, marker->data_length))});
    }
    if (jpeg_.data_precision < 8 || (IsCmyk() && IsDeep())) {
      throw Unsupported(formats::kJpeg, std::format("{}-bit samples", jpeg_.data_precision));
    }
    if (jpeg_.jpeg_color_space == JCS_UNKNOWN) {
      throw Unsupported(formats::kJpeg, std::format("{} components", jpeg_.num_components));
    }
    PageInfo info{CheckedShape(formats::kJpeg, jpeg_.image_width, jpeg_.image_height,
                               jpeg_.num_components, IsDeep() ? SampleType::kU16 : SampleType::kU8),
                  {.colours = jpeg_.num_components}};
    if (IsDeep() && jpeg_.data_precision < 16) info.maximum = (1 << jpeg_.data_precision) - 1;
    info.orientation = ExifOrientation(JpegExif(segments_));
    return info;
  }

  Decoded ReadMetadata(std::string_view trailer, bool cmyk_to_rgb) {
    Decoded decoded = ReadJpegSegments(segments_, file_, trailer);
    if (cmyk_to_rgb) {
      decoded.warnings.emplace_back(kCmykWarning);
    } else {
      decoded.metadata.icc = ReadProfile();
      if (damaged_profile_)
        decoded.warnings.emplace_back("the ICC profile was dropped: it is damaged");
    }
    const double to_inches = jpeg_.density_unit == 2 ? 2.54 : 1;
    decoded.metadata.resolution = {jpeg_.X_density * to_inches, jpeg_.Y_density * to_inches,
                                   jpeg_.density_unit != 0};
    return decoded;
  }

  // Whether a GPU decodes the file as libjpeg does: one Huffman scan of grey or YCbCr in a common
  // sampling, with nothing left to a decoder's guess.
  [[nodiscard]] bool SuitsDevice() const { return errors_.num_warnings == 0 && IsPlainScan(); }

  [[nodiscard]] bool IsPlainScan() const {
    const std::span components(jpeg_.comp_info, jpeg_.num_components);
    if (IsDeep() || jpeg_.progressive_mode == TRUE || jpeg_.arith_code == TRUE ||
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

  [[nodiscard]] std::size_t scan_start() const { return scan_start_; }

  // Both are for a file that IsPlainScan. `data` begins after the scan's header.
  [[nodiscard]] std::optional<PlainScan> ReadScan(std::string_view data) const {
    const jpeg_component_info& luma = jpeg_.comp_info[0];
    const auto word = [](int number) { return static_cast<std::uint32_t>(number); };
    PlainScan scan{.layout = {word(jpeg_.num_components), word(luma.h_samp_factor),
                              word(luma.v_samp_factor), jpeg_.image_width, jpeg_.image_height},
                   .codes = ScanCodesOf(jpeg_),
                   .restart_interval = jpeg_.restart_interval};
    if (scan.restart_interval == 0)
      scan.restart_interval = scan.layout.across() * scan.layout.down();
    if (!scan.Unstuff(std::as_bytes(std::span(data)))) return std::nullopt;
    return scan;
  }

  void ReadSteps(PlainJpeg& file) const {
    for (int i = 0; i < jpeg_.num_components; ++i) {
      std::ranges::copy(jpeg_.quant_tbl_ptrs[jpeg_.comp_info[i].quant_tbl_no]->quantval,
                        file.steps.at(i).begin());
    }
  }

  // Returns what follows the picture. Of what is not `needed` it only reads the codes, without
  // which it could not tell a file that is cut short.
  std::string_view ReadPixels(ImageView pixels, const std::optional<Rect>& needed,
                              const Control& control) {
    control_ = &control;
    // libjpeg cannot skip in a lossless file, whose scans have no coefficients.
    const bool skips = needed && (jpeg_.progressive_mode == TRUE || jpeg_.Se == DCTSIZE2 - 1);
    const Rect part = skips ? *needed : WholeImage(pixels.shape);
    jpeg_start_decompress(&jpeg_);
    NoteProgress();
    if (LacksScans()) {
      throw at_file_end_ ? CutShort(formats::kJpeg)
                         : Corrupt(formats::kJpeg, "it is cut short of its last scans");
    }
    const Interval columns = CropColumns(part.Along(Axis::kX));
    const Shape line{columns.count, 1, jpeg_.num_components};
    std::vector<std::byte> inks(line.channels > pixels.shape.channels ? line.bytes() : 0);
    for (int y = 0; y < pixels.shape.height; ++y) {
      if (y < part.y) {
        y += SkipRows(part.y - y);
      } else if (y >= part.y + part.height) {
        y += SkipRows(pixels.shape.height - 1 - y);  // libjpeg would not read on to the very end.
      }
      std::byte* row =
          pixels.data + y * pixels.shape.row_bytes() + columns.first * PixelBytes(pixels.shape);
      std::byte* target = inks.empty() ? row : inks.data();
      ReadRow(target);
      // Adobe's CMYK is inverted: 255 is no ink.
      if (IsCmyk() && jpeg_.saw_Adobe_marker == TRUE)
        std::transform(target, target + line.bytes(), target, std::bit_not());
      if (!inks.empty()) CmykToRgb({target, line}, row);
    }
    NoteProgress();
    const PictureEnd end = FindPictureEnd(file_.substr(scan_start_),
                                          picture_read_.value_or(file_.size()) - scan_start_);
    if (!IsWhole(end)) throw Corrupt(formats::kJpeg, "its pixel data is cut short");
    return end.trailer;
  }

 private:
  static JpegReader& Of(j_common_ptr jpeg) { return *static_cast<JpegReader*>(jpeg->client_data); }

  // Returns the columns that each row will then have.
  Interval CropColumns(Interval needed) {
    // libjpeg takes a cut for the picture's edge when it interpolates chroma.
    constexpr int kMargin = 8;
    JDIMENSION first = std::max(needed.first - kMargin, 0);
    JDIMENSION count = std::min<JDIMENSION>(needed.end() + kMargin, jpeg_.output_width) - first;
    if (count < jpeg_.output_width) {
      (IsDeep() ? jpeg12_crop_scanline : jpeg_crop_scanline)(&jpeg_, &first, &count);
    }
    return {static_cast<int>(first), static_cast<int>(count)};
  }

  // Returns how many it skipped. That may be fewer, as libjpeg reports no progress meanwhile.
  int SkipRows(int count) {
    constexpr int kMostAtOnce = 1024;
    count = std::min(count, kMostAtOnce);
    if (count > 0) (IsDeep() ? jpeg12_skip_scanlines : jpeg_skip_scanlines)(&jpeg_, count);
    return count;
  }

  void ReadRow(std::byte* row) {
    const auto read =
        [&]<class Sample>(JDIMENSION (*scanlines)(j_decompress_ptr, Sample**, JDIMENSION)) {
          auto* samples = reinterpret_cast<Sample*>(row);
          scanlines(&jpeg_, &samples, 1);
        };
    if (!IsDeep()) return read(jpeg_read_scanlines);
    jpeg_.data_precision <= 12 ? read(jpeg12_read_scanlines) : read(jpeg16_read_scanlines);
  }

  // libjpeg keeps all its state in the decompressor, so an exception may unwind through it.
  [[noreturn]] void ThrowFault() {
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    if (at_file_end_) throw CutShort(formats::kJpeg);
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
    const int marker = errors_.msg_parm.i[0];
    switch (errors_.msg_code) {
      case JWRN_HIT_MARKER:
        throw Corrupt(formats::kJpeg, "its pixel data is cut short");
      case JERR_BAD_PRECISION:
        throw Unsupported(formats::kJpeg, std::format("{}-bit samples", jpeg_.data_precision));
      case JERR_BAD_MCU_SIZE:
      case JERR_COMPONENT_COUNT:
      case JERR_CONVERSION_NOTIMPL:
      case JERR_FRACT_SAMPLE_NOTIMPL:
      case JERR_IMAGE_TOO_BIG:
      case JERR_SOF_UNSUPPORTED:
        throw Unsupported(formats::kJpeg, std::format("this coding ({})", message.data()));
      case JERR_EMPTY_IMAGE:
        if (jpeg_.image_width == 0 || jpeg_.image_height > 0) break;
        throw Unsupported(formats::kJpeg, "its height after its pixels");
      case JERR_UNKNOWN_MARKER:
        if (marker == 0xDE) throw Unsupported(formats::kJpeg, "hierarchical coding");
        if (marker == 0xF7 || marker == 0xF8) throw Unsupported(formats::kJpeg, "JPEG-LS coding");
        break;
      default:
        break;
    }
    throw Corrupt(formats::kJpeg, message.data());
  }

  // After these warnings libjpeg would make pixels up. Others, such as for stray bytes, are
  // harmless. At the file's end it supplies an end marker, and then warns if a block needed more.
  void NoteMessage(int level) {
    if (level >= 0) return;
    ++errors_.num_warnings;
    constexpr std::array kLosses{JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE, JWRN_ARITH_BAD_CODE,
                                 JWRN_MUST_RESYNC, JWRN_BOGUS_PROGRESSION};
    damaged_profile_ |= errors_.msg_code == JWRN_BOGUS_ICC;
    at_file_end_ |= errors_.msg_code == JWRN_JPEG_EOF;
    const bool in_header = scan_start_ == 0;
    if ((at_file_end_ && in_header) || std::ranges::count(kLosses, errors_.msg_code) > 0) {
      ThrowFault();
    }
  }

  // libjpeg calls it before each row, of the result or of a scan's blocks.
  void NoteProgress() {
    ThrowIfCancelled(*control_);
    if (jpeg_.input_scan_number > kMaxScans) {
      throw Unsupported(formats::kJpeg, std::format("more than {} scans", kMaxScans));
    }
    for (const auto* component : std::span(jpeg_.cur_comp_info, jpeg_.comps_in_scan)) {
      scanned_components_ |= 1U << component->component_index;
    }
    if (picture_read_ || jpeg_.input_iMCU_row < jpeg_.total_iMCU_rows || LacksScans()) return;
    const std::size_t marker_bytes = jpeg_.unread_marker != 0 ? 2 : 0;
    picture_read_ =
        at_file_end_ ? file_.size() : file_.size() - jpeg_.src->bytes_in_buffer - marker_bytes;
    // Nothing after the last block is libjpeg's to judge.
    jpeg_.unread_marker = JPEG_EOI;
  }

  // Whether the blocks were made of the picture's own data, and not of what followed a cut.
  [[nodiscard]] bool IsWhole(const PictureEnd& end) {
    if (end.in_filler) return false;
    if (end.closed) return true;
    // An arithmetic decoder needs no more than zeros, and a later scan takes almost any bytes.
    const bool end_follows = end.trailer.find("\xFF\xD9") != std::string_view::npos;
    if (jpeg_.arith_code == TRUE) return end_follows;
    if (jpeg_.input_scan_number > 1) return end_follows || end.tidy;
    if (!IsPlainScan()) return true;
    std::string scan(file_.substr(scan_start_, file_.size() - end.trailer.size() - scan_start_));
    scan.erase(scan.find_last_not_of('\xFF') + 1);
    const std::optional<PlainScan> plain = ReadScan(scan + "\xFF\xD9");
    const std::optional<WholeScan> whole = plain ? ValidateScan(*plain) : std::nullopt;
    return whole && (whole->padded_with_ones || (end.tidy && whole->spare_bytes == 0));
  }

  [[nodiscard]] bool IsDeep() const { return jpeg_.data_precision > 8; }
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

  std::vector<std::uint8_t> ReadProfile() {
    JOCTET* data = nullptr;
    unsigned size = 0;
    jpeg_read_icc_profile(&jpeg_, &data, &size);
    const std::unique_ptr<JOCTET, void (*)(void*)> owner(data, std::free);
    return {data, data + size};
  }

  // libjpeg gives no warning for a file that ends between two scans.
  [[nodiscard]] bool LacksScans() const {
    if (jpeg_.progressive_mode == FALSE)
      return scanned_components_ + 1 != 1U << jpeg_.num_components;
    return std::any_of(
        jpeg_.coef_bits, jpeg_.coef_bits + jpeg_.num_components,
        [](const auto& missing_bits) { return std::ranges::count(missing_bits, 0) != DCTSIZE2; });
  }

  std::string_view file_;
  std::vector<JpegSegmentView> segments_;  // Before the first scan.
  std::size_t scan_start_ = 0;
  unsigned scanned_components_ = 0;          // A bit for each.
  std::optional<std::size_t> picture_read_;  // As FindPictureEnd takes it.
  bool at_file_end_ = false;
  bool damaged_profile_ = false;
  const Control* control_ = nullptr;
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{
      .progress_monitor = [](j_common_ptr jpeg) { Of(jpeg).NoteProgress(); }};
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

Warnings DecodeJpeg(std::span<const std::byte> file, std::span<Page> pages,
                    const Control& control) {
  Page& page = pages.front();
  JpegReader reader(file);
  reader.KeepMetadata();
  const bool cmyk_to_rgb = CheckBufferAsksForRgb(page.pixels, reader.ReadHeader());
  Decoded decoded =
      reader.ReadMetadata(reader.ReadPixels(page.pixels, page.needed, control), cmyk_to_rgb);
  page.metadata = std::move(decoded.metadata);
  return std::move(decoded.warnings);
}

}  // namespace

const FormatReader kJpegReader{ProbeJpeg, DecodeJpeg};

std::optional<PlainJpeg> ReadPlainJpeg(std::span<const std::byte> file) {
  JpegReader reader(file);
  reader.KeepMetadata();
  reader.ReadHeader();
  if (!reader.SuitsDevice()) return std::nullopt;
  const std::string_view rest = AsText(file).substr(reader.scan_start());
  std::optional<PlainScan> scan = reader.ReadScan(rest);
  if (!scan) return std::nullopt;
  PlainJpeg plain{.decoded =
                      reader.ReadMetadata(rest.substr(scan->file_bytes), /*cmyk_to_rgb=*/false)};
  plain.scan = std::move(*scan);
  reader.ReadSteps(plain);
  return plain;
}

}  // namespace sluice::codecs
