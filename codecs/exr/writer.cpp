// The library compresses each chunk of rows. The headers and the table of chunks are written here.

#include <algorithm>
#include <bit>
#include <format>
#include <map>
#include <memory>
#include <set>

#include "codecs/codec_table.h"
#include "codecs/exr/attributes.h"
#include "codecs/exr/library.h"
#include "codecs/support/file_view.h"
#include "common/base/arithmetic.h"
#include "common/base/samples.h"

namespace sluice::codecs {
namespace {

std::string ExrWord(std::uint64_t number) { return NumberBytes(number, 4, std::endian::little); }

ExrAttribute ExrFloat(double number) {
  return {"float", ExrWord(std::bit_cast<std::uint32_t>(static_cast<float>(number)))};
}

// Readers refuse a file over one of these that is out of its range, though the input may have had
// it.
void DropInvalidAttributes(ExrHeader& header) {
  const auto keep_if = [&](const char* name, std::string_view type, std::size_t bytes,
                           const auto& is_valid) {
    const ExrAttribute& attribute = ExrAttributeIn(header, name);
    if (attribute.type != type || attribute.value.size() != bytes || !is_valid(attribute))
      header.erase(name);
  };
  const auto from = [](float least) {
    return [least](const ExrAttribute& it) {
      const float number = std::bit_cast<float>(it.Word(0));
      return number >= least && number <= 1e6F;
    };
  };
  keep_if("pixelAspectRatio", "float", 4, from(1e-6F));
  keep_if("screenWindowWidth", "float", 4, from(0));
  keep_if("screenWindowCenter", "v2f", 8, from(-1e6F));
  keep_if("displayWindow", "box2i", 16, [](const ExrAttribute& box) {
    const ExrWindow window = ExrWindow::Of(box);
    return window.width > 0 && window.height > 0;
  });
}

class ExrPartWriter {
 public:
  ExrPartWriter(const Page& page, bool keep_type) : page_(page) {
    const Shape& shape = page.pixels.shape;
    const auto& native = page.metadata.NativeAs<ExrAttributes>();
    const std::vector<std::string> names =
        native.channels.empty() ? UsualExrChannels(shape.channels, page.metadata.LayoutOf(shape))
                                : native.channels;
    for (int place = 0; place < shape.channels; ++place) places_.emplace(names.at(place), place);

    int part = 0;
    context_.Check(Exr().exr_set_longname_support(context_.get(), 1));
    context_.Check(Exr().exr_add_part(context_.get(), nullptr, EXR_STORAGE_SCANLINE, &part));
    context_.Check(Exr().exr_initialize_required_attr_simple(
        context_.get(), 0, shape.width, shape.height,
        static_cast<exr_compression_t>(native.compression)));
    std::string list;
    for (const auto& [name, place] : places_) {
      const bool half = keep_type && shape.type == SampleType::kF32 && native.halves.contains(name);
      const exr_pixel_type_t type = half ? EXR_PIXEL_HALF : ExrTypeOf(shape.type);
      context_.Check(Exr().exr_add_channel(context_.get(), 0, name.c_str(), type,
                                           EXR_PERCEPTUALLY_LOGARITHMIC, 1, 1));
      list += name + '\0' + ExrWord(type) + ExrWord(0) + ExrWord(1) + ExrWord(1);
    }
    context_.Check(Exr().exr_write_header(context_.get()));
    context_.Check(Exr().exr_get_scanlines_per_chunk(context_.get(), 0, &chunk_rows_));

    const ExrAttribute whole = ExrWindow{0, 0, shape.width, shape.height}.AsAttribute();
    const Resolution resolution = page.metadata.resolution.value_or(Resolution{1, 1});
    header = {
        {"channels", {"chlist", list + '\0'}},
        {"compression", {"compression", std::string(1, static_cast<char>(native.compression))}},
        {"lineOrder", {"lineOrder", std::string(1, EXR_LINEORDER_INCREASING_Y)}}};
    header.insert(native.header.begin(), native.header.end());
    header.emplace("pixelAspectRatio", ExrFloat(resolution.y / resolution.x));
    DropInvalidAttributes(header);
    header.insert({{"dataWindow", whole},
                   {"displayWindow", whole},
                   {"pixelAspectRatio", ExrFloat(1)},
                   {"screenWindowCenter", {"v2f", std::string(8, '\0')}},
                   {"screenWindowWidth", ExrFloat(1)}});
    if (resolution.absolute && page.metadata.resolution)
      header.emplace("xDensity", ExrFloat(resolution.x));
  }

  [[nodiscard]] std::size_t chunks() const {
    return DivideUp(page_.pixels.shape.height, chunk_rows_);
  }

  // Appends a chunk's first row, its size and its data.
  void WriteChunk(std::size_t index, std::vector<std::uint8_t>& out) const {
    const int y = static_cast<int>(index) * chunk_rows_;
    exr_chunk_info_t chunk{};
    context_.Check(Exr().exr_write_scanline_chunk_info(context_.get(), 0, y, &chunk));
    exr_encode_pipeline_t pipeline = EXR_ENCODE_PIPELINE_INITIALIZER;
    const auto destroy = [&](exr_encode_pipeline_t* it) {
      Exr().exr_encoding_destroy(context_.get(), it);
    };
    const std::unique_ptr<exr_encode_pipeline_t, decltype(destroy)> owner(&pipeline, destroy);
    context_.Check(Exr().exr_encoding_initialize(context_.get(), 0, &chunk, &pipeline));
    const Shape& shape = page_.pixels.shape;
    const auto* row =
        reinterpret_cast<const std::uint8_t*>(page_.pixels.data) + y * shape.row_bytes();
    for (exr_coding_channel_info_t& source : std::span(pipeline.channels, pipeline.channel_count)) {
      source.encode_from_ptr = row + places_.at(source.channel_name) * SampleBytes(shape.type);
      source.user_data_type = ExrTypeOf(shape.type);
      source.user_bytes_per_element = static_cast<std::int16_t>(SampleBytes(shape.type));
      source.user_pixel_stride = static_cast<std::int32_t>(PixelBytes(shape));
      source.user_line_stride = static_cast<std::int32_t>(shape.row_bytes());
    }
    context_.Check(Exr().exr_encoding_choose_default_routines(context_.get(), 0, &pipeline));
    pipeline.yield_until_ready_fn = nullptr;
    pipeline.write_fn = nullptr;
    context_.Check(Exr().exr_encoding_run(context_.get(), 0, &pipeline));

    // A chunk that would not shrink is stored as it is.
    const bool shrank =
        pipeline.compress_fn != nullptr && pipeline.compressed_bytes < pipeline.packed_bytes;
    const auto* data = static_cast<const std::uint8_t*>(shrank ? pipeline.compressed_buffer
                                                               : pipeline.packed_buffer);
    const std::size_t size = shrank ? pipeline.compressed_bytes : pipeline.packed_bytes;
    const std::string start = ExrWord(ExrWindow::Of(header.at("dataWindow")).y + y) + ExrWord(size);
    out.insert(out.end(), start.begin(), start.end());
    out.insert(out.end(), data, data + size);
  }

  ExrHeader header;

 private:
  const Page& page_;
  ExrContext context_;
  std::map<std::string, int> places_;
  std::int32_t chunk_rows_ = 1;
};

using ExrPartWriters = std::vector<std::unique_ptr<ExrPartWriter>>;

// Parts need names of their own, and must agree on how they are shown.
void MakeMultipart(const ExrPartWriters& parts) {
  ExrHeader& first = parts.front()->header;
  ExrWindow shown = ExrWindow::Of(first["displayWindow"]);
  for (const auto& part : parts) {
    const ExrWindow own = ExrWindow::Of(part->header["displayWindow"]);
    shown.width = std::max(shown.width, own.width);
    shown.height = std::max(shown.height, own.height);
  }
  first["displayWindow"] = shown.AsAttribute();
  std::set<std::string> names;
  for (const auto& part : parts) {
    ExrHeader& header = part->header;
    std::string name =
        header.contains("name") ? header["name"].value : std::format("page{}", names.size());
    while (!names.insert(name).second) name += '_';
    header["name"] = {"string", name};
    header["type"] = {"string", "scanlineimage"};
    header["chunkCount"] = {"int", ExrWord(part->chunks())};
    for (const char* shared : {"displayWindow", "pixelAspectRatio"}) {
      header[shared] = first.at(shared);
    }
  }
}

std::string ExrHeaders(const ExrPartWriters& parts) {
  std::string headers;
  for (const auto& part : parts) {
    for (const auto& [name, attribute] : part->header) {
      headers +=
          name + '\0' + attribute.type + '\0' + ExrWord(attribute.value.size()) + attribute.value;
    }
    headers += '\0';
  }
  const bool multipart = parts.size() > 1;
  if (multipart) headers += '\0';
  constexpr std::uint32_t kVersion = 2;
  return "v/1\x01" + ExrWord(kVersion | kExrLongNames | (multipart ? kExrMultipart : 0)) + headers;
}

Encoded EncodeExr(std::span<const Page> pages, const EncodeOptions& options,
                  const Control& control) {
  ExrPartWriters parts;
  std::size_t chunks = 0;
  for (const Page& page : pages)
    chunks +=
        parts.emplace_back(std::make_unique<ExrPartWriter>(page, options.keep_type))->chunks();
  if (parts.size() > 1) MakeMultipart(parts);

  Encoded encoded{AsBytes(ExrHeaders(parts)), pages.front().pixels.shape};
  std::vector<std::uint8_t>& file = encoded.bytes;
  std::size_t entry = file.size();
  file.resize(entry + 8 * chunks);
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const auto make = [&](std::size_t chunk, std::vector<std::uint8_t>& out) {
      if (parts.size() > 1) out = AsBytes(ExrWord(part));
      parts[part]->WriteChunk(chunk, out);
    };
    WriteInOrder(control, parts[part]->chunks(), make, [&](std::span<const std::uint8_t> chunk) {
      std::ranges::copy(NumberBytes(file.size(), 8, std::endian::little), &file[entry]);
      entry += 8;
      file.insert(file.end(), chunk.begin(), chunk.end());
    });
  }
  return encoded;
}

}  // namespace

const FormatWriter kExrWriter{EncodeExr};

}  // namespace sluice::codecs
