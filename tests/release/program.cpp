// A user's program, written against the headers of release 0.1.0. It uses every name in them, and
// exits with 1 if one behaves otherwise. If a change breaks it, mend the change and not this file.
//
// Usage: sluice-release-program unix:SOCKET TOKEN_FILE KERNEL_FILE, where the kernel is `1 2 3`.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iostream>
#include <memory>
#include <new>
#include <source_location>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "sluice/bytes.h"
#include "sluice/client.h"
#include "sluice/image.h"
#include "sluice/info.h"
#include "sluice/recipe.h"
#include "sluice/report.h"
#include "sluice/status.h"

namespace sluice::user_program {
namespace {

using std::chrono::milliseconds;
using Samples = std::vector<std::uint8_t>;

int failed_checks = 0;

void Check(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  ++failed_checks;
  std::cerr << where.file_name() << ':' << where.line() << ": this check failed\n";
}

template <class Call>
Reason ReasonThrownBy(const Call& call) {
  try {
    (void)call();
  } catch (const Error& error) {
    return error.reason();
  }
  return Reason::kOk;
}

template <class Enum>
constexpr bool AreNumberedFrom(int number, std::initializer_list<Enum> values) {
  return std::ranges::all_of(values, [&](Enum one) { return static_cast<int>(one) == number++; });
}

static_assert(AreNumberedFrom(1, {SampleType::kU8, SampleType::kU16, SampleType::kI16,
                                  SampleType::kF32}));
static_assert(AreNumberedFrom(1, {Format::kRaw, Format::kJpeg, Format::kPng, Format::kTiff,
                                  Format::kWebp, Format::kBmp, Format::kPnm, Format::kFits,
                                  Format::kNpy}));
static_assert(AreNumberedFrom(1, {Border::kMirror, Border::kReflect, Border::kReplicate,
                                  Border::kWrap, Border::kConstant}));
static_assert(AreNumberedFrom(1, {AlphaMode::kAuto, AlphaMode::kPlain}));
static_assert(AreNumberedFrom(1, {Subsampling::k444, Subsampling::k422, Subsampling::k420}));
static_assert(AreNumberedFrom(1, {TiffCompression::kNone, TiffCompression::kLzw,
                                  TiffCompression::kDeflate, TiffCompression::kZstd,
                                  TiffCompression::kPackBits}));
static_assert(AreNumberedFrom(1, {Stage::kReceive, Stage::kWait, Stage::kDecode, Stage::kQueue,
                                  Stage::kUpload, Stage::kKernel, Stage::kDownload, Stage::kEncode,
                                  Stage::kSend}));
static_assert(AreNumberedFrom(0, {Reason::kOk, Reason::kBadStep, Reason::kBadOption,
                                  Reason::kBadRequest, Reason::kNotAnImage, Reason::kCorruptFile,
                                  Reason::kUnsupportedFile, Reason::kFormatCannotHold,
                                  Reason::kTooLarge, Reason::kOutOfMemory, Reason::kDeviceFault,
                                  Reason::kUnavailable, Reason::kInternal}));
static_assert(std::is_same_v<Clock, std::chrono::steady_clock>);
static_assert(std::is_base_of_v<std::runtime_error, Error>);
static_assert(std::is_nothrow_copy_constructible_v<Error>);
static_assert(std::is_nothrow_move_constructible_v<Job> && std::is_nothrow_move_assignable_v<Job>);

constexpr Shape kRow{.width = 5, .height = 1, .channels = 1, .type = SampleType::kU8};

Bytes BytesOf(const Samples& samples) {
  const auto bytes = std::as_bytes(std::span(samples));
  return Bytes({bytes.begin(), bytes.end()});
}

template <class Sample = std::uint8_t>
std::vector<Sample> SamplesOf(const Bytes& bytes) {
  const std::vector<std::byte> whole = bytes.ToVector();
  std::vector<Sample> samples(whole.size() / sizeof(Sample));
  if (!samples.empty()) std::memcpy(samples.data(), whole.data(), samples.size() * sizeof(Sample));
  return samples;
}

Result Filter(Job& job, Input input) {
  Check(job.Submit(std::move(input)));
  std::optional<Result> result = job.Next();
  if (!result) throw std::runtime_error("an image got no result");
  return std::move(*result);
}

// A user who names every member of a struct, by place or by name, must get no new warning.
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"

void CheckImages() {
  constexpr Shape kShape{4, 3, 2, SampleType::kU16};
  static_assert(kShape.pixels() == 12 && kShape.samples() == 24 && kShape.bytes() == 48);
  static_assert(kShape.WithType(SampleType::kF32) == Shape{4, 3, 2, SampleType::kF32});
  static_assert(SampleBytes(SampleType::kI16) == 2 && Shape().channels == 1);
  const auto [width, height, channels, type] = kShape;
  Check(width == 4 && height == 3 && channels == 2 && type == SampleType::kU16);

  std::array<std::byte, kShape.bytes()> pixels{};
  const ImageView view{pixels.data(), kShape};
  const ConstImageView converted = view;
  const ConstImageView named{.data = view.data, .shape = view.shape};
  const auto [data, shape] = view;
  const auto& [const_data, const_shape] = converted;
  Check(data == const_data && shape == const_shape);
  Check(converted.data == pixels.data() && converted.shape == kShape && named.shape == kShape);
}

void CheckStatuses() {
  Status status{Reason::kOutOfMemory, "full"};
  const Status named{.reason = Reason::kTooLarge, .message = "vast"};
  Check(Status().ok() && !status.ok() && status.retryable() && !named.retryable());

  auto& [reason, message] = status;
  reason = Reason::kInternal;
  message += "!";
  const auto& [seen_reason, seen_message] = named;
  static_assert(std::is_same_v<decltype(seen_message), const std::string>);
  Check(status.reason == Reason::kInternal && status.message == "full!");
  Check(seen_reason == Reason::kTooLarge && &seen_message == &named.message);

  const Error error(Reason::kBadStep, "wrong");
  auto [own_reason, own_message] = error.status();
  const auto [kept_reason, kept_message] = named;
  Check(own_reason == error.reason() && own_message == error.what() && own_message == "wrong");
  Check(kept_reason == Reason::kTooLarge && kept_message == "vast");
  try {
    throw std::bad_alloc();
  } catch (const std::exception&) {
    Check(CurrentExceptionStatus().reason == Reason::kOutOfMemory);
  }
}

Recipe WholeRecipe() {
  const Step step{"kernel", Taps{3, 1, {1, 2, 3}}};
  const Options options{"cpu", Border::kConstant, 100, AlphaMode::kPlain, SampleType::kF32, -1};
  const Encoding encoding{Format::kRaw, 80, Strip{true, true, false}, Subsampling::k444,
                          true,         9,  TiffCompression::kLzw};
  return {{step}, options, encoding};
}

#pragma GCC diagnostic pop

void CheckRecipes(const std::string& kernel_file) {
  const Recipe recipe = WholeRecipe();
  const Options& options = recipe.options;
  Check(options.implementation == "cpu" && options.border == Border::kConstant &&
        options.border_value == 100 && options.alpha == AlphaMode::kPlain &&
        options.output_type == SampleType::kF32 && options.nodata == -1);
  const Encoding& encoding = recipe.encoding;
  Check(encoding.format == Format::kRaw && encoding.quality == 80 && encoding.strip.exif &&
        encoding.strip.xmp && !encoding.strip.icc && encoding.subsampling == Subsampling::k444 &&
        encoding.progressive && encoding.png_level == 9 &&
        encoding.tiff_compression == TiffCompression::kLzw);
  Check(Options().implementation == "auto" && Options().border == Border::kMirror);

  const Step loaded = LoadStep("kernel:file=" + kernel_file);
  Check(loaded.text.starts_with("kernel") && loaded.taps == recipe.steps.at(0).taps);
  Check(loaded.taps == Taps{.width = 3, .height = 1, .values = {1, 2, 3}});
  Check(ReasonThrownBy([&] { return LoadStep("kernel:file=" + kernel_file + ".absent"); }) ==
        Reason::kBadStep);
}

void CheckBytes() {
  const auto memory = std::make_shared<std::array<std::byte, 3>>(
      std::array{std::byte{1}, std::byte{2}, std::byte{3}});
  const Bytes::Piece whole = *memory;
  const Bytes swapped({whole.last(1), whole.first(2)}, memory);
  Check(swapped.size() == 3 && swapped.pieces().size() == 2 && swapped.owner() == memory);
  Check(SamplesOf(swapped) == Samples{3, 1, 2} && Bytes().size() == 0);

  const Buffer buffer(*memory, memory);
  buffer.data()[0] = std::byte{9};
  Check(SamplesOf(buffer.bytes()) == Samples{9, 2, 3} && Buffer().data().empty());
}

void CheckQueries(const Client& client) {
  client.CheckHealth();
  const ServerInfo info = client.Info();
  Check(info.version == Version() && info.backend == "cpu" && !info.backend_reason.empty());
  Check(info.devices.size() == 1 && std::ranges::count(info.implementations, "cpu") == 1);
  Check(info.lanes > 0 && info.codec_threads > 0 && !info.usage.empty());
  Check(std::ranges::any_of(info.limits, [](const Quantity& limit) {
    return limit.name == "shared_bytes" && limit.value == 16 << 20;
  }));

  const CatalogueInfo catalogue = client.ListFilters();
  const auto box = std::ranges::find(catalogue.filters, "box", &FilterInfo::name);
  if (box == catalogue.filters.end()) throw std::runtime_error("there is no box filter");
  const ParameterInfo& size = box->parameters.at(0);
  Check(!box->summary.empty() && size.name == "size" && size.default_value == "3" &&
        !size.summary.empty());
  Check(std::ranges::count(catalogue.common_parameters, "border", &ParameterInfo::name) == 1);
}

void CheckRawPixels(Job& job) {
  const Buffer buffer = job.Allocate(kRow.bytes());
  std::ranges::fill(buffer.data(), std::byte{0});
  buffer.data()[2] = std::byte{10};
  const Result result = Filter(job, {.id = 7, .bytes = buffer.bytes(), .raw = kRow});
  Check(SamplesOf<float>(result.bytes) == std::vector<float>{100, 30, 20, 10, 300});
  Check(result.shared && result.server.empty());

  const Report& report = result.report;
  Check(report.id == 7 && report.status.ok() && report.format == Format::kRaw && report.pages == 1);
  Check(report.shape == kRow.WithType(SampleType::kF32) && report.warnings.empty());
  Check(report.implementations == std::vector<std::string>{"cpu"} && report.batch_size == 1);
  Check(std::ranges::any_of(report.spans, [](const Span& span) {
    return span.stage == Stage::kKernel && span.start <= Clock::now() &&
           span.duration.count() > 0 && span.lane && !span.device;
  }));
}

void CheckFiles(Job& job) {
  const Samples row{0, 50, 100, 150, 200};
  const auto converted = [&](Input input, Format format, std::optional<SampleType> type = {}) {
    input.recipe = RecipeOverride{.steps = std::vector<Step>{{.text = "identity"}},
                                  .options = Options{.output_type = type},
                                  .encoding = Encoding{.format = format}};
    return Filter(job, std::move(input));
  };
  const Input pixels{.bytes = BytesOf(row), .raw = kRow};
  for (const Format format :
       {Format::kPng, Format::kTiff, Format::kBmp, Format::kPnm, Format::kFits, Format::kNpy}) {
    const Result file = converted(pixels, format);
    Check(file.report.format == format);
    Check(SamplesOf(converted({.bytes = file.bytes}, Format::kRaw).bytes) == row);
  }
  Check(SamplesOf(converted(pixels, Format::kJpeg).bytes).at(1) == 0xd8);
  Check(SamplesOf(converted(pixels, Format::kWebp).bytes).at(8) == 'W');

  Check(converted({.bytes = pixels.bytes}, Format::kPng).report.status.reason ==
        Reason::kNotAnImage);
  const Status refusal = converted(pixels, Format::kJpeg, SampleType::kI16).report.status;
  Check(refusal.reason == Reason::kFormatCannotHold);
  Check(refusal.message.find("; use ") != std::string::npos);  // It still says what to change.
}

void CheckJobs(const Client& client) {
  const JobOptions options{.streams = 2,
                           .stream_lifetime = milliseconds(60'000),
                           .max_images = 4,
                           .max_bytes = 1 << 20,
                           .max_attempts = 2,
                           .reconnect_timeout = milliseconds(1000),
                           .shared_bytes = 1 << 20};
  Job job = client.Start(WholeRecipe(), options);
  Check(job.streams() == 2 && job.connection().ok());
  CheckRawPixels(job);
  CheckFiles(job);
  job.Close();
  Check(!job.Submit({}) && !job.Next());

  job = client.Start({.steps = {{.text = "box"}}});
  Check(job.Submit({.bytes = BytesOf(Samples(5)), .raw = kRow}));
  job.Cancel();
  Check(!job.Next());

  Check(ReasonThrownBy([&] { return client.Start({.steps = {{.text = "gausian"}}}); }) ==
        Reason::kBadRequest);
  Check(ReasonThrownBy([&] { return client.Start(WholeRecipe(), {.streams = 0}); }) ==
        Reason::kBadOption);
}

void CheckAccess(const std::string& address) {
  Check(ReasonThrownBy([&] { return Client({.address = address}).Info(); }) ==
        Reason::kUnavailable);
  const ClientOptions without_key{.address = "127.0.0.1:1",
                                  .tls = true,
                                  .tls_ca = "",
                                  .tls_client_cert = "client.pem",
                                  .tls_client_key = "",
                                  .tls_name = "sluice.example"};
  Check(without_key.UsesTls() && !ClientOptions().UsesTls());
  Check(ReasonThrownBy([&] { return Client(without_key); }) == Reason::kBadOption);
}

}  // namespace
}  // namespace sluice::user_program

int main(int argc, char** argv) try {
  namespace program = sluice::user_program;
  if (argc != 4) throw std::invalid_argument("give a socket, a token file and a kernel file");
  program::CheckImages();
  program::CheckStatuses();
  program::CheckRecipes(argv[3]);
  program::CheckBytes();
  program::CheckAccess(argv[1]);
  const sluice::Client client(
      {.address = argv[1], .timeout = std::chrono::minutes(2), .token_file = argv[2]});
  program::CheckQueries(client);
  program::CheckJobs(client);
  return program::failed_checks == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
