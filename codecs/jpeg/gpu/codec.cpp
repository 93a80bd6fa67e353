#include "codecs/jpeg/gpu/codec.h"

#include <algorithm>

#include "codecs/jpeg/gpu/entropy_decoding.h"
#include "codecs/jpeg/gpu/forward.h"
#include "codecs/jpeg/gpu/inverse.h"
#include "codecs/jpeg/gpu/jfif.h"
#include "codecs/jpeg/reader.h"
#include "codecs/jpeg/segments.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

// In a narrower picture libjpeg repeats chroma, and does not interpolate it.
constexpr int kLeastJpegWidth = 5;
// One team decodes a scan, which at this length takes it about a tenth of a second.
constexpr std::size_t kMostJpegBytes = 48 << 20;

// At any sampling, which admission does not know.
std::size_t MostJpegBlocks(const Shape& shape) {
  return RoundUp<std::size_t>(shape.width, 16) * RoundUp(shape.height, 16) * shape.channels /
         jpeg::kBlockLength;
}

template <class Steps>
const std::uint8_t* StepsOnDevice(Queue& queue, const Steps& steps) {
  return reinterpret_cast<const std::uint8_t*>(queue.Table(std::vector<Steps>{steps}));
}

struct JpegDecodingBuffers {
  JpegDecodingBuffers(Scratch& scratch, std::size_t blocks, std::size_t file_bytes)
      : words(scratch.Take<std::uint32_t>(file_bytes / 4 + jpeg::Scan::kOverrunWords)),
        coefficients(scratch.Take<jpeg::Coefficients>(blocks)),
        samples(scratch.Take(blocks * jpeg::kBlockLength)) {}

  std::uint32_t* words;
  jpeg::Coefficients* coefficients;
  std::uint8_t* samples;
};

jpeg::McuLayout LayoutToWrite(const Shape& shape, Subsampling subsampling) {
  const bool colour = shape.channels == 3;
  return {static_cast<std::uint32_t>(shape.channels),
          colour && subsampling != Subsampling::k444 ? 2U : 1U,
          colour && subsampling == Subsampling::k420 ? 2U : 1U,
          static_cast<std::uint32_t>(shape.width), static_cast<std::uint32_t>(shape.height)};
}

struct JpegEncodingBuffers {
  static constexpr std::size_t kMostScans = 5;

  JpegEncodingBuffers(Scratch& scratch, std::size_t blocks)
      : coefficients(scratch.Take<jpeg::Coefficients>(blocks)),
        present(scratch.Take<std::uint64_t>(blocks)),
        coded(scratch.Take<std::uint32_t>(blocks * jpeg::ForwardJob::kCodedWordsOfBlock)),
        bits_of_teams(
            scratch.Take<std::uint32_t>(kMostScans * (blocks / jpeg::EncodeScanJob::kLanes + 1))) {}

  jpeg::Coefficients* coefficients;
  std::uint64_t* present;
  std::uint32_t* coded;
  std::uint32_t* bits_of_teams;
};

// The scans of a batch, from the pixels to the host.
class JpegEncoding {
 public:
  explicit JpegEncoding(Queue& queue) : queue_(queue) {}

  void Add(const DeviceEncoding& image) {
    const ImageView pixels = image.pages.front().pixels;
    const jpeg::McuLayout layout = LayoutToWrite(pixels.shape, image.options.subsampling);
    const int quality = image.options.quality.value_or(kDefaultQuality);
    if (qualities_.empty() || qualities_.back().quality != quality) {
      const JpegTables tables = JpegTablesFor(quality);
      qualities_.push_back({quality, tables, StepsOnDevice(queue_, tables.steps),
                            queue_.Table(jpeg::EncodingTable(tables.codes))});
    }
    const Quality& common = qualities_.back();
    Scratch scratch(image.scratch);
    const JpegEncodingBuffers buffers(scratch, layout.all_blocks());
    forward_.push_back({layout, reinterpret_cast<const std::uint8_t*>(pixels.data), common.steps,
                        buffers.coefficients, buffers.present, buffers.coded});
    const std::vector<jpeg::Band> bands = jpeg::BandsOf(layout, image.options.progressive);
    files_.push_back({layout, qualities_.size() - 1, scans_.size(), bands.size()});
    std::uint32_t* words = buffers.coded;
    std::uint32_t* bits_of_teams = buffers.bits_of_teams;
    for (const jpeg::Band& band : bands) {
      jpeg::EncodeScanJob job{layout,
                              band,
                              jpeg::EncodeScanJob::kMeasure,
                              buffers.coefficients,
                              buffers.present,
                              common.codes,
                              bits_of_teams,
                              words};
      const std::uint32_t share = job.blocks() * WordsOfBlock(band);
      job.most_bits = std::min(share, (1U << 26) - 1) * 32;
      words += share;
      bits_of_teams += job.teams();
      jobs_.push_back(job);
      scans_.push_back({band, common.tables.codes});
    }
  }

  void Run() {
    queue_.Run(forward_);
    FitCodes();
    std::uint32_t* bits_table = queue_.Table(std::vector<std::uint32_t>(jobs_.size()));
    queue_.Run(jobs_);
    for (jpeg::EncodeScanJob& job : jobs_) {
      job.pass = jpeg::EncodeScanJob::kWrite;
      job.bits = bits_table + (&job - jobs_.data());
    }
    queue_.Run(jobs_);
    const std::vector<std::uint32_t> bits = queue_.Fetch(bits_table, jobs_.size());
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      if (bits[i] > jobs_[i].most_bits) continue;
      scans_[i].bits = bits[i];
      scans_[i].bytes.resize(DivideUp(bits[i], 8));
      queue_.Download(std::as_writable_bytes(std::span(scans_[i].bytes)), jobs_[i].words);
    }
    queue_.Wait();
  }

  // Empty where a scan did not fit its buffer.
  std::vector<std::uint8_t> File(std::size_t index) {
    const auto& [layout, quality, first, count] = files_[index];
    const std::span scans = std::span(scans_).subspan(first, count);
    if (std::ranges::count(scans, 0U, &jpeg::CodedScan::bits) > 0) return {};
    return jpeg::JfifFile(layout, qualities_[quality].tables, scans);
  }

 private:
  struct Quality {
    int quality;
    JpegTables tables;
    const std::uint8_t* steps;  // On the device, as is the next.
    std::uint32_t* codes;
  };
  struct FileScans {
    jpeg::McuLayout layout;
    std::size_t quality;
    std::size_t first;
    std::size_t count;
  };

  // The bands of a block share its words. The first coefficients are the largest, and get more.
  static std::uint32_t WordsOfBlock(const jpeg::Band& band) {
    const auto up_to = [](unsigned place) {
      constexpr unsigned kExtra = 3;
      if (place <= 1) return place;
      return kExtra + place * (jpeg::ForwardJob::kCodedWordsOfBlock - kExtra) / jpeg::kBlockLength;
    };
    return up_to(band.last + 1) - up_to(band.first);
  }

  // A progressive file has codes that are made for each of its scans.
  void FitCodes() {
    constexpr std::size_t kSymbols = jpeg::EncodeScanJob::kSymbols;
    std::vector<std::size_t> fitted;
    for (const FileScans& file : files_) {
      for (std::size_t i = 0; file.count > 1 && i < file.count; ++i)
        fitted.push_back(file.first + i);
    }
    if (fitted.empty()) return;
    std::uint32_t* tables = queue_.Table(std::vector<std::uint32_t>(fitted.size() * kSymbols));
    std::vector<jpeg::EncodeScanJob> counting;
    for (const std::size_t scan : fitted) {
      jobs_[scan].table = tables + counting.size() * kSymbols;
      counting.emplace_back(jobs_[scan]).pass = jpeg::EncodeScanJob::kCount;
    }
    queue_.Run(counting);
    const std::vector<std::uint32_t> counts = queue_.Fetch(tables, fitted.size() * kSymbols);
    for (std::size_t i = 0; i < fitted.size(); ++i) {
      jpeg::ScanCodes& codes = scans_[fitted[i]].codes;
      codes = jpeg::CodesForCounts(std::span(counts).subspan(i * kSymbols, kSymbols));
      const std::vector<std::uint32_t> table = jpeg::EncodingTable(codes);
      queue_.Upload(tables + i * kSymbols, std::as_bytes(std::span(table)));
    }
  }

  Queue& queue_;
  std::vector<Quality> qualities_;
  std::vector<FileScans> files_;
  std::vector<jpeg::ForwardJob> forward_;
  std::vector<jpeg::EncodeScanJob> jobs_;
  std::vector<jpeg::CodedScan> scans_;  // One for each job.
};

class JpegCodec final : public DeviceCodec {
 public:
  [[nodiscard]] const FormatInfo& format() const override { return formats::kJpeg; }

  [[nodiscard]] std::optional<std::size_t> DecodingBytes(const FileInfo& info,
                                                         std::size_t file_bytes) const override {
    const Shape& shape = info.pages.front().shape;
    if (!info.device_decodable || shape.width < kLeastJpegWidth || file_bytes > kMostJpegBytes) {
      return std::nullopt;
    }
    return ScratchFor<JpegDecodingBuffers>(MostJpegBlocks(shape), file_bytes);
  }

  [[nodiscard]] std::optional<std::size_t> EncodingBytes(
      std::span<const Shape> pages, const EncodeOptions& options) const override {
    const Shape& shape = pages.front();
    if (shape.channels != 1 && shape.channels != 3) return std::nullopt;
    return ScratchFor<JpegEncodingBuffers>(LayoutToWrite(shape, options.subsampling).all_blocks());
  }

  [[nodiscard]] std::vector<std::optional<DecodedFile>> Decode(
      Queue& queue, std::span<const DeviceDecoding> batch) const override {
    std::vector<jpeg::DecodeScanJob> scanning;
    std::vector<jpeg::InverseDctJob> transforming;
    std::vector<jpeg::ColourJob> colouring;
    const auto prepare = [&](const DeviceDecoding& image,
                             std::uint32_t* doubt) -> std::optional<DecodedFile> {
      std::optional<PlainJpeg> file = ReadPlainJpeg(image.file);
      if (!file) return std::nullopt;
      const PlainScan& scan = file->scan;
      Scratch scratch(image.scratch);
      const JpegDecodingBuffers buffers(scratch, scan.layout.all_blocks(), image.file.size());
      queue.Upload(buffers.words, std::as_bytes(std::span(scan.words)));
      scanning.push_back({{scan.layout, buffers.words, queue.Table(scan.interval_ends),
                           static_cast<std::uint32_t>(scan.interval_ends.size())},
                          queue.Table(std::vector<jpeg::ScanCodes>{scan.codes}),
                          scan.restart_interval * scan.layout.blocks(),
                          reinterpret_cast<std::int16_t*>(buffers.coefficients),
                          doubt});
      const jpeg::Planes planes{scan.layout, buffers.samples};
      transforming.push_back(
          {planes, buffers.coefficients, StepsOnDevice(queue, file->steps), doubt});
      colouring.push_back({planes, reinterpret_cast<std::uint8_t*>(image.pages.front().data)});
      return DecodedFile{{std::move(file->decoded.metadata)}, std::move(file->decoded.warnings)};
    };
    return DecodeBatch(queue, batch, prepare, [&] {
      queue.Run(scanning);
      queue.Run(transforming);
      queue.Run(colouring);
    });
  }

  [[nodiscard]] std::vector<std::optional<Encoded>> Encode(
      Queue& queue, std::span<const DeviceEncoding> batch) const override {
    JpegEncoding encoding(queue);
    for (const DeviceEncoding& image : batch) encoding.Add(image);
    encoding.Run();
    std::vector<std::optional<Encoded>> files(batch.size());
    for (std::size_t i = 0; i < batch.size(); ++i) {
      std::vector<std::uint8_t> bytes = encoding.File(i);
      if (bytes.empty()) continue;
      const Page& page = batch[i].pages.front();
      InsertJpegMetadata(page.metadata, bytes);
      files[i].emplace(std::move(bytes), page.pixels.shape);
    }
    return files;
  }
};

}  // namespace

const DeviceCodec& JpegDeviceCodec() {
  static const JpegCodec codec;
  return codec;
}

}  // namespace sluice::codecs
