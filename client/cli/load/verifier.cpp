#include "client/cli/load/verifier.h"

#include <algorithm>
#include <cstring>
#include <format>
#include <mutex>
#include <utility>

#include "client/cli/flag_names.h"
#include "client/cli/load/comparison.h"
#include "common/base/names.h"
#include "common/formats/format_info.h"

namespace sluice::cli {
namespace {

constexpr std::size_t kMaxVariants = 32;
constexpr std::size_t kMaxKeptBytes = std::size_t{1} << 30;
constexpr double kExactTolerance = 1;
constexpr double kLossyTolerance = 4;

bool Equal(const Bytes& pieces, const Bytes& whole) {
  if (pieces.size() != whole.size()) return false;
  const std::byte* next = whole.pieces().front().data();
  return std::ranges::all_of(pieces.pieces(), [&](Bytes::Piece piece) {
    return piece.empty() ||
           std::memcmp(piece.data(), std::exchange(next, next + piece.size()), piece.size()) == 0;
  });
}

bool DecodersDifferOn(const Input& input) {
  const FormatInfo* format = input.raw ? nullptr : FormatOfContent(input.bytes.ToVector());
  return format != nullptr && !format->exact_decoding;
}

struct Pixels {
  explicit Pixels(const Result& raw) : shape(raw.report.shape), bytes(raw.bytes.ToVector()) {}

  [[nodiscard]] ConstImageView view() const { return {bytes.data(), shape}; }

  Shape shape;
  std::vector<std::byte> bytes;
};

Pixels Decode(const Result& result, HelperRequests& helper) {
  return Pixels(result.report.format == Format::kRaw
                    ? result
                    : helper.Convert({.bytes = result.bytes}, {.format = Format::kRaw}));
}

std::string Describe(Format format, const Shape& shape) {
  return std::format("{}x{}x{} {} {}", shape.width, shape.height, shape.channels, Name(shape.type),
                     Name(format));
}

}  // namespace

struct Verifier::Reference {
  Format format;
  Shape shape;
  Pixels decoded;
  std::optional<Pixels> before_encoding;  // Where the format is lossy.
  bool inexact_input = false;  // The GPU's decoder may give other samples than the CPU's.
};

Verifier::Variant::Variant(const Report& report, Bytes whole)
    : format(report.format), shape(report.shape), bytes(std::move(whole)) {}

Verifier::Verifier(const LoadCommand& command, std::span<const TestImage> images,
                   const ServerLink& server)
    : command_(command), images_(images), server_(server), variants_(images.size()) {}

void Verifier::Note(std::size_t image, const Result& result) {
  Variants& variants = variants_[image];
  if (const std::shared_lock lock(variants.mutex); CountIfKnown(variants, result)) return;
  const std::scoped_lock lock(variants.mutex);
  if (CountIfKnown(variants, result)) return;
  if (variants.all.size() >= kMaxVariants || kept_bytes_ >= kMaxKeptBytes) {
    ++unchecked_;
    return;
  }
  kept_bytes_ += result.bytes.size();
  variants.all.emplace_back(result.report, Bytes(result.bytes.ToVector()));
}

bool Verifier::CountIfKnown(Variants& variants, const Result& result) {
  const auto known = std::ranges::find_if(variants.all, [&](const Variant& variant) {
    return variant.format == result.report.format && variant.shape == result.report.shape &&
           Equal(result.bytes, variant.bytes);
  });
  if (known == variants.all.end()) return false;
  ++known->count;
  return true;
}

Verdict Verifier::Judge() {
  Verdict verdict{.unchecked = unchecked_.exchange(0)};
  HelperRequests helper(server_);
  for (std::size_t i = 0; i < images_.size(); ++i) {
    std::optional<Reference> reference;
    for (const Variant& variant : std::exchange(variants_[i].all, {})) {
      std::optional<std::string> fault;
      try {
        if (!reference) reference = MakeReference(images_[i].input, helper);
        fault = FaultOf(variant, *reference, helper);
      } catch (const Error& error) {
        if (error.status().retryable()) throw;
        fault = std::format("{}: {}", reference ? "it cannot be decoded" : "--impl cpu refuses it",
                            FlagNames::OfLoad().Message(error.status()));
      }
      (fault ? verdict.wrong : verdict.right) += variant.count;
      if (fault && verdict.first_fault.empty()) {
        verdict.first_fault = std::format("{}: {}", images_[i].name, *fault);
      }
    }
  }
  kept_bytes_ = 0;
  return verdict;
}

Verifier::Reference Verifier::MakeReference(const Input& input, HelperRequests& helper) const {
  const Result result = helper.Filter(input, command_.recipe);
  Reference reference{.format = result.report.format,
                      .shape = result.report.shape,
                      .decoded = Decode(result, helper),
                      .inexact_input = DecodersDifferOn(input)};
  if (OutputOf(reference.format).lossy) {
    Recipe unencoded = command_.recipe;
    unencoded.encoding = {.format = Format::kRaw};
    unencoded.options.output_type = reference.decoded.shape.type;
    Pixels pixels(helper.Filter(input, std::move(unencoded)));
    // A format may drop alpha or turn the picture.
    reference.before_encoding =
        pixels.shape == reference.decoded.shape ? std::move(pixels) : reference.decoded;
  }
  return reference;
}

std::optional<std::string> Verifier::FaultOf(const Variant& variant, const Reference& reference,
                                             HelperRequests& helper) const {
  if (variant.format != reference.format || variant.shape != reference.shape) {
    return std::format("it is {}, not {}", Describe(variant.format, variant.shape),
                       Describe(reference.format, reference.shape));
  }
  const Pixels got =
      Decode({.report = {.format = variant.format, .shape = variant.shape}, .bytes = variant.bytes},
             helper);
  const Pixels& want = reference.before_encoding ? *reference.before_encoding : reference.decoded;
  if (got.shape != want.shape || got.bytes.size() != want.shape.bytes() ||
      want.bytes.size() != want.shape.bytes()) {
    return "its bytes do not have the shape that the server reports";
  }
  if (reference.before_encoding || reference.inexact_input) {
    return CompareBlocks(got.view(), want.view(), reference.decoded.view(),
                         command_.tolerance.value_or(kLossyTolerance));
  }
  return CompareSamples(got.view(), want.view(), command_.tolerance.value_or(kExactTolerance));
}

}  // namespace sluice::cli
