#include "proto/convert.h"

#include <algorithm>
#include <climits>
#include <format>
#include <numeric>

#include "common/base/extra_results.h"
#include "common/base/fields.h"
#include "common/base/text.h"
#include "proto/nodata.h"

namespace sluice::wire {
namespace {

template <class Wire, class Enum>
Wire ToWire(std::optional<Enum> value) {
  return static_cast<Wire>(value ? static_cast<int>(*value) : 0);
}

template <class Enum>
std::optional<Enum> FromWire(int value, bool (*is_valid)(int), std::string_view kind,
                             const char* field = "") {
  if (!is_valid(value)) {
    throw Error(Reason::kBadOption, std::format("this server knows no {} {}", kind, value), field);
  }
  return value == 0 ? std::nullopt : std::optional(static_cast<Enum>(value));
}

// Clamps to INT_MAX, which is past every limit, so a larger value is still refused as too large.
int Saturate(std::uint32_t value) {
  return static_cast<int>(std::min<std::uint32_t>(value, INT_MAX));
}

// The distinct files that follow a stream's recipe as chunks.
using Chunked = std::vector<std::string_view>;

// Returns the file's `same_as`, or else adds it and returns 0. An empty file has no chunks.
std::uint32_t AddIfNew(std::string_view file, Chunked& chunked) {
  const auto same = std::ranges::find(chunked, file);
  if (same != chunked.end()) return static_cast<std::uint32_t>(same - chunked.begin()) + 1;
  if (!file.empty()) chunked.push_back(file);
  return 0;
}

// Without `chunked`, the references lie in the message.
v1::Step StepToProto(const Step& step, Chunked* chunked) {
  v1::Step proto;
  proto.set_text(step.text);
  if (step.taps) {
    proto.mutable_taps()->set_width(step.taps->width);
    proto.mutable_taps()->set_height(step.taps->height);
    if (step.taps->depth != 1) proto.mutable_taps()->set_depth(step.taps->depth);
    proto.mutable_taps()->mutable_values()->Assign(step.taps->values.begin(),
                                                   step.taps->values.end());
  }
  for (const Reference& reference : step.references) {
    v1::Reference& added = *proto.add_references();
    added.set_key(reference.key);
    if (reference.file == nullptr) continue;
    if (chunked == nullptr) {
      added.set_file(*reference.file);
    } else if (const std::uint32_t earlier = AddIfNew(*reference.file, *chunked)) {
      added.set_same_as(earlier);
    } else {
      added.set_length(reference.file->size());
    }
  }
  return proto;
}

v1::Chain ChainToProto(const std::vector<Step>& steps, Chunked* chunked) {
  v1::Chain proto;
  for (const Step& step : steps) *proto.add_steps() = StepToProto(step, chunked);
  return proto;
}

Reference ReferenceFromProto(const v1::Reference& proto, AnnouncedFiles* files) {
  const bool repeats = proto.same_as() != 0;
  if (proto.length() == 0 && !repeats)
    return {proto.key(), std::make_shared<std::string>(proto.file())};
  if (files == nullptr || !proto.file().empty() || (repeats && proto.length() != 0)) {
    throw Error(Reason::kBadRequest,
                "a reference may have either a length or same_as, only in a stream's recipe, and "
                "instead of its file",
                fields::kSteps);
  }
  if (proto.same_as() > files->lengths.size()) {
    throw Error(Reason::kBadRequest,
                std::format("a reference has same_as {}, but those before it announce {} lengths",
                            proto.same_as(), files->lengths.size()),
                fields::kSteps);
  }
  if (!repeats) files->lengths.push_back(proto.length());
  files->named.push_back((repeats ? proto.same_as() : files->lengths.size()) - 1);
  return {.key = proto.key()};
}

Step StepFromProto(const v1::Step& proto, AnnouncedFiles* files) {
  Step step{.text = proto.text()};
  if (const v1::Taps& taps = proto.taps(); proto.has_taps()) {
    step.taps = Taps{Saturate(taps.width()), Saturate(taps.height()),
                     std::vector(taps.values().begin(), taps.values().end()),
                     std::max(1, Saturate(taps.depth()))};
  }
  for (const v1::Reference& reference : proto.references()) {
    step.references.push_back(ReferenceFromProto(reference, files));
  }
  return step;
}

std::vector<Step> ChainFromProto(const v1::Chain& proto, AnnouncedFiles* files) {
  std::vector<Step> steps;
  for (const v1::Step& step : proto.steps()) steps.push_back(StepFromProto(step, files));
  return steps;
}

std::optional<SampleType> OutputTypeFromProto(v1::SampleType type) {
  return FromWire<SampleType>(type, v1::SampleType_IsValid, "type", fields::kOutputType);
}

Options OptionsFromProto(const v1::Options& proto) {
  Options options{
      .implementation = proto.implementation().empty() ? "auto" : proto.implementation(),
      .border = FromWire<Border>(proto.border(), v1::Border_IsValid, "border", fields::kBorder)
                    .value_or(Border::kMirror),
      .border_value = proto.border_value(),
      .alpha =
          FromWire<AlphaMode>(proto.alpha(), v1::AlphaMode_IsValid, "alpha mode", fields::kAlpha),
      .output_type = OutputTypeFromProto(proto.output_type()),
      .nodata = proto.has_nodata() ? std::optional(proto.nodata()) : std::nullopt,
      .palette = FromWire<PaletteMode>(proto.palette(), v1::PaletteMode_IsValid, "palette mode",
                                       fields::kPalette),
      .frames =
          FromWire<FrameMode>(proto.frames(), v1::FrameMode_IsValid, "frame mode", fields::kFrames),
      .extensions = {proto.extensions().begin(), proto.extensions().end()},
      .keep_type = proto.keep_type(),
      .linear = proto.linear(),
      .profile = proto.has_profile() ? std::optional(Profile{proto.profile().icc()}) : std::nullopt,
      .volume = proto.volume()};
  if (proto.has_exact_nodata()) SetNodata(proto.exact_nodata(), options);
  return options;
}

v1::Placement PlacementToProto(const Placement& placement) {
  v1::Placement proto;
  proto.set_scale_x(placement.scale_x);
  proto.set_scale_y(placement.scale_y);
  proto.set_offset_x(placement.offset_x);
  proto.set_offset_y(placement.offset_y);
  proto.set_moved(placement.moved);
  proto.set_exchanged(placement.exchanged);
  return proto;
}

Encoding EncodingFromProto(const v1::Encoding& proto) {
  Encoding encoding{
      .format = FromWire<Format>(proto.format(), v1::Format_IsValid, "format", fields::kFormat),
      .strip = {proto.strip().exif(), proto.strip().xmp(), proto.strip().icc(),
                proto.strip().gps()},
      .subsampling = FromWire<Subsampling>(proto.subsampling(), v1::Subsampling_IsValid,
                                           "subsampling", fields::kSubsampling),
      .progressive = proto.progressive(),
      .tiff_compression =
          FromWire<TiffCompression>(proto.tiff_compression(), v1::TiffCompression_IsValid,
                                    "TIFF compression", fields::kTiffCompression)};
  if (proto.has_png_level()) encoding.png_level = Saturate(proto.png_level());
  if (proto.quality() != 0) encoding.quality = Saturate(proto.quality());
  return encoding;
}

v1::Encoding EncodingToProto(const Encoding& encoding) {
  v1::Encoding proto;
  proto.set_format(ToWire<v1::Format>(encoding.format));
  proto.set_quality(encoding.quality.value_or(0));
  proto.mutable_strip()->set_exif(encoding.strip.exif);
  proto.mutable_strip()->set_xmp(encoding.strip.xmp);
  proto.mutable_strip()->set_icc(encoding.strip.icc);
  proto.mutable_strip()->set_gps(encoding.strip.gps);
  proto.set_subsampling(ToWire<v1::Subsampling>(encoding.subsampling));
  proto.set_progressive(encoding.progressive);
  if (encoding.png_level) proto.set_png_level(*encoding.png_level);
  proto.set_tiff_compression(ToWire<v1::TiffCompression>(encoding.tiff_compression));
  return proto;
}

Shape ShapeFromProto(const v1::Shape& proto) {
  return {Saturate(proto.width()), Saturate(proto.height()), Saturate(proto.channels()),
          static_cast<SampleType>(proto.type()), std::max(1, Saturate(proto.depth()))};
}

using Parameters = google::protobuf::RepeatedPtrField<v1::ParameterInfo>;
using Quantities = google::protobuf::RepeatedPtrField<v1::Quantity>;

void Fill(Parameters& protos, const std::vector<ParameterInfo>& parameters) {
  for (const ParameterInfo& parameter : parameters) {
    v1::ParameterInfo& proto = *protos.Add();
    proto.set_name(parameter.name);
    proto.set_default_value(parameter.default_value);
    proto.set_summary(parameter.summary);
  }
}

void Fill(Quantities& protos, const std::vector<Quantity>& quantities) {
  for (const Quantity& quantity : quantities) {
    v1::Quantity& proto = *protos.Add();
    proto.set_name(quantity.name);
    proto.set_value(quantity.value);
  }
}

std::vector<ParameterInfo> Read(const Parameters& protos) {
  std::vector<ParameterInfo> parameters;
  for (const auto& proto : protos) {
    parameters.push_back({proto.name(), proto.default_value(), proto.summary()});
  }
  return parameters;
}

std::vector<Quantity> Read(const Quantities& protos) {
  std::vector<Quantity> quantities;
  for (const auto& proto : protos) quantities.push_back({proto.name(), proto.value()});
  return quantities;
}

}  // namespace

v1::Shape ToProto(const Shape& shape) {
  v1::Shape proto;
  proto.set_width(shape.width);
  proto.set_height(shape.height);
  proto.set_channels(shape.channels);
  proto.set_type(static_cast<v1::SampleType>(shape.type));
  if (shape.depth != 1) proto.set_depth(shape.depth);
  return proto;
}

v1::Recipe ToProto(const Recipe& recipe) {
  v1::Recipe proto =
      ToProto(RecipeOverride{.options = recipe.options, .encoding = recipe.encoding});
  Chunked chunked;
  *proto.mutable_chain() = ChainToProto(recipe.steps, &chunked);
  for (const ExtraResult& extra : recipe.also) {
    v1::ExtraResult& added = *proto.add_also();
    *added.mutable_chain() = ChainToProto(extra.steps, &chunked);
    *added.mutable_encoding() = EncodingToProto(extra.encoding);
    added.set_output_type(ToWire<v1::SampleType>(extra.output_type));
    added.set_keep_type(extra.keep_type);
  }
  return proto;
}

std::vector<std::string_view> ReferenceFilesOf(const Recipe& recipe) {
  Chunked files;
  const auto add = [&](const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      for (const Reference& reference : step.references) {
        if (reference.file != nullptr) AddIfNew(*reference.file, files);
      }
    }
  };
  add(recipe.steps);
  for (const ExtraResult& extra : recipe.also) add(extra.steps);
  return files;
}

v1::Recipe ToProto(const RecipeOverride& parts) {
  v1::Recipe proto;
  if (parts.steps) *proto.mutable_chain() = ChainToProto(*parts.steps, nullptr);
  if (parts.options) {
    v1::Options& options = *proto.mutable_options();
    options.set_implementation(parts.options->implementation);
    options.set_border(static_cast<v1::Border>(parts.options->border));
    options.set_border_value(parts.options->border_value);
    options.set_alpha(ToWire<v1::AlphaMode>(parts.options->alpha));
    options.set_output_type(ToWire<v1::SampleType>(parts.options->output_type));
    Options stated{.nodata = parts.options->nodata};
    if (const std::optional<double> exact = parts.options->exact_nodata) SetNodata(*exact, stated);
    if (stated.nodata) options.set_nodata(*stated.nodata);
    if (stated.exact_nodata) options.set_exact_nodata(*stated.exact_nodata);
    options.set_palette(ToWire<v1::PaletteMode>(parts.options->palette));
    options.set_frames(ToWire<v1::FrameMode>(parts.options->frames));
    for (const std::string& name : parts.options->extensions)
      options.add_extensions(Printable(name));
    options.set_keep_type(parts.options->keep_type);
    options.set_volume(parts.options->volume);
    options.set_linear(parts.options->linear);
    if (parts.options->profile) options.mutable_profile()->set_icc(parts.options->profile->icc);
  }
  if (parts.encoding) *proto.mutable_encoding() = EncodingToProto(*parts.encoding);
  return proto;
}

v1::Result ToProto(const Report& report, std::uint64_t length) {
  v1::Result proto;
  proto.set_id(report.id);
  if (report.status.ok()) {
    proto.set_length(length);
    proto.set_format(static_cast<v1::Format>(report.format));
    *proto.mutable_shape() = ToProto(report.shape);
    proto.set_pages(report.pages);
    if (report.placement) *proto.mutable_placement() = PlacementToProto(*report.placement);
  } else {
    *proto.mutable_failure() = ToProto(report.status);
  }
  for (const std::string& warning : report.warnings) proto.add_warnings(Printable(warning));
  for (const std::string& name : report.implementations) proto.add_implementations(name);
  proto.set_batch_size(report.batch_size);
  for (const Span& span : report.spans) {
    v1::Span& added = *proto.add_spans();
    added.set_stage(static_cast<v1::Stage>(span.stage));
    added.set_start_ns(std::chrono::nanoseconds(span.start.time_since_epoch()).count());
    added.set_duration_ns(span.duration.count());
    if (span.lane) added.set_lane(*span.lane);
    if (span.device) added.set_device(*span.device);
  }
  return proto;
}

v1::ListFiltersResponse ToProto(const CatalogueInfo& catalogue) {
  v1::ListFiltersResponse proto;
  for (const FilterInfo& filter : catalogue.filters) {
    v1::FilterInfo& added = *proto.add_filters();
    added.set_name(filter.name);
    added.set_summary(filter.summary);
    Fill(*added.mutable_parameters(), filter.parameters);
  }
  Fill(*proto.mutable_common_parameters(), catalogue.common_parameters);
  return proto;
}

v1::GetInfoResponse ToProto(const ServerInfo& info) {
  v1::GetInfoResponse proto;
  proto.set_version(info.version);
  proto.set_backend(info.backend);
  proto.set_backend_reason(info.backend_reason);
  proto.mutable_devices()->Assign(info.devices.begin(), info.devices.end());
  proto.mutable_implementations()->Assign(info.implementations.begin(), info.implementations.end());
  proto.set_lanes(info.lanes);
  proto.set_codec_threads(info.codec_threads);
  Fill(*proto.mutable_limits(), info.limits);
  Fill(*proto.mutable_usage(), info.usage);
  return proto;
}

Shape ShapeFromRequest(const v1::Shape& shape) {
  if (!FromWire<SampleType>(shape.type(), v1::SampleType_IsValid, "type")) {
    throw Error(Reason::kBadRequest, "raw pixels need a sample type");
  }
  return ShapeFromProto(shape);
}

Recipe RecipeFromRequest(const v1::Recipe& recipe, AnnouncedFiles* files) {
  Recipe whole{.steps = ChainFromProto(recipe.chain(), files),
               .options = OptionsFromProto(recipe.options()),
               .encoding = EncodingFromProto(recipe.encoding())};
  for (const v1::ExtraResult& extra : recipe.also()) {
    whole.also.push_back({ChainFromProto(extra.chain(), files), EncodingFromProto(extra.encoding()),
                          OutputTypeFromProto(extra.output_type()), extra.keep_type()});
  }
  return whole;
}

std::vector<int> ResultsFromRequest(const v1::ImageHeader& header, std::size_t extra_results) {
  std::vector<int> indices(header.results().empty() ? 1 + extra_results : header.results_size());
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::transform(header.results(), indices.begin(), Saturate);
  CheckWantedResults(indices, extra_results);
  return indices;
}

RecipeOverride OverrideFromRequest(const v1::Recipe& recipe) {
  if (!recipe.also().empty()) {
    throw Error(Reason::kBadRequest, "an image's own recipe cannot have extra results",
                fields::kAlso);
  }
  Recipe whole = RecipeFromRequest(recipe);
  RecipeOverride parts;
  if (recipe.has_chain()) parts.steps = std::move(whole.steps);
  if (recipe.has_options()) parts.options = std::move(whole.options);
  if (recipe.has_encoding()) parts.encoding = whole.encoding;
  return parts;
}

Report FromProto(const v1::Result& result) {
  Report report{
      .id = result.id(),
      .format = static_cast<Format>(result.format()),
      .shape = ShapeFromProto(result.shape()),
      .pages = std::max(1, Saturate(result.pages())),
      .warnings = {result.warnings().begin(), result.warnings().end()},
      .implementations = {result.implementations().begin(), result.implementations().end()},
      .batch_size = Saturate(result.batch_size())};
  if (const v1::Placement& it = result.placement(); result.has_placement()) {
    report.placement = {it.scale_x(),  it.scale_y(), it.offset_x(),
                        it.offset_y(), it.moved(),   it.exchanged()};
  }
  if (result.has_failure()) report.status = FromProto(result.failure());
  for (const v1::Span& span : result.spans()) {
    report.spans.push_back(
        {.stage = static_cast<Stage>(span.stage()),
         .start = Clock::time_point(std::chrono::nanoseconds(span.start_ns())),
         .duration = std::chrono::nanoseconds(span.duration_ns()),
         .lane = span.has_lane() ? std::optional(Saturate(span.lane())) : std::nullopt,
         .device = span.has_device() ? std::optional(Saturate(span.device())) : std::nullopt});
  }
  return report;
}

CatalogueInfo FromProto(const v1::ListFiltersResponse& catalogue) {
  CatalogueInfo info{.common_parameters = Read(catalogue.common_parameters())};
  for (const v1::FilterInfo& filter : catalogue.filters()) {
    info.filters.push_back({filter.name(), filter.summary(), Read(filter.parameters())});
  }
  return info;
}

ServerInfo FromProto(const v1::GetInfoResponse& info) {
  return {.version = info.version(),
          .backend = info.backend(),
          .backend_reason = info.backend_reason(),
          .devices = {info.devices().begin(), info.devices().end()},
          .implementations = {info.implementations().begin(), info.implementations().end()},
          .lanes = Saturate(info.lanes()),
          .codec_threads = Saturate(info.codec_threads()),
          .limits = Read(info.limits()),
          .usage = Read(info.usage())};
}

}  // namespace sluice::wire
