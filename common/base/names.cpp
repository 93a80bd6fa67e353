#include "common/base/names.h"

#include <algorithm>
#include <utility>

#include "common/base/text.h"
#include "common/formats/format_info.h"

namespace sluice {
namespace {

template <class Enum>
struct Vocabulary {
  std::string kind;
  std::vector<std::string> names;  // Of the values 1, 2, 3...
  std::vector<std::pair<std::string, Enum>> other_spellings;
  std::vector<std::string_view> only_read;  // Formats that cannot be asked for.
};

Vocabulary<SampleType> Describe(SampleType /*tag*/) {
  return {"sample type", {"u8", "u16", "i16", "f32", "f16", "f64", "i32", "u32", "bool"}, {}};
}

Vocabulary<Format> Describe(Format /*tag*/) {
  Vocabulary<Format> vocabulary{"format"};
  for (const FormatInfo* row : AllFormats()) {
    if (row->output == nullptr) {
      vocabulary.only_read.push_back(row->name);
      vocabulary.only_read.insert(vocabulary.only_read.end(), row->other_names);
      continue;
    }
    const Format format = row->output->format;
    const auto number = static_cast<std::size_t>(format);
    vocabulary.names.resize(std::max(vocabulary.names.size(), number));
    vocabulary.names[number - 1] = row->name;
    for (const auto name : row->other_names) vocabulary.other_spellings.emplace_back(name, format);
  }
  return vocabulary;
}

Vocabulary<Subsampling> Describe(Subsampling /*tag*/) {
  return {
      "subsampling",
      {"444", "422", "420"},
      {{"4:4:4", Subsampling::k444}, {"4:2:2", Subsampling::k422}, {"4:2:0", Subsampling::k420}}};
}

Vocabulary<TiffCompression> Describe(TiffCompression /*tag*/) {
  return {"TIFF compression",
          {"none", "lzw", "deflate", "zstd", "packbits", "deflate_predictor"},
          {{"zip", TiffCompression::kDeflate},
           {"deflate-predictor", TiffCompression::kDeflatePredictor}}};
}

Vocabulary<Border> Describe(Border /*tag*/) {
  return {"border", {"mirror", "reflect", "replicate", "wrap", "constant"}, {}};
}

Vocabulary<AlphaMode> Describe(AlphaMode /*tag*/) { return {"alpha mode", {"auto", "plain"}, {}}; }

Vocabulary<FrameMode> Describe(FrameMode /*tag*/) { return {"frame mode", {"first", "all"}, {}}; }

Vocabulary<PaletteMode> Describe(PaletteMode /*tag*/) {
  return {"palette mode", {"auto", "keep", "expand"}, {}};
}

Vocabulary<Stage> Describe(Stage /*tag*/) {
  return {"stage",
          {"receive", "wait", "decode", "queue", "upload", "kernel", "download", "encode", "send"},
          {}};
}

Vocabulary<Reason> Describe(Reason /*tag*/) {
  return {"reason",
          {"bad_step", "bad_option", "bad_request", "not_an_image", "corrupt_file",
           "unsupported_file", "format_cannot_hold", "too_large", "out_of_memory", "device_fault",
           "unavailable", "internal"},
          {}};
}

template <class Enum>
const Vocabulary<Enum>& VocabularyOf() {
  static const Vocabulary<Enum> vocabulary = Describe(Enum{1});
  return vocabulary;
}

}  // namespace

template <class Enum>
std::string Name(Enum value) {
  const auto& names = VocabularyOf<Enum>().names;
  const std::size_t index = static_cast<std::size_t>(value) - 1;
  return index < names.size() ? names[index] : "unknown";
}

template <class Enum>
std::vector<std::string> Names() {
  return VocabularyOf<Enum>().names;
}

template <class Enum>
Enum Parse(std::string_view text) {
  const auto& [kind, names, other_spellings, only_read] = VocabularyOf<Enum>();
  const std::string typed = Lower(Trim(text));
  if (const auto found = std::ranges::find(names, typed); found != names.end()) {
    return static_cast<Enum>(found - names.begin() + 1);
  }
  for (const auto& [spelling, value] : other_spellings) {
    if (spelling == typed) return value;
  }
  if (std::ranges::count(only_read, typed) > 0) {
    throw Error(Reason::kBadOption, "the " + kind + " " + Quoted(typed) +
                                        " is read but not written; choose from " + Join(names));
  }
  throw Error(Reason::kBadOption, UnknownName(kind, text, names));
}

#define SLUICE_NAMED_ENUM(Enum)                    \
  template std::string Name(Enum);                 \
  template std::vector<std::string> Names<Enum>(); \
  template Enum Parse<Enum>(std::string_view)

SLUICE_NAMED_ENUM(SampleType);
SLUICE_NAMED_ENUM(Format);
SLUICE_NAMED_ENUM(Subsampling);
SLUICE_NAMED_ENUM(TiffCompression);
SLUICE_NAMED_ENUM(Border);
SLUICE_NAMED_ENUM(AlphaMode);
SLUICE_NAMED_ENUM(FrameMode);
SLUICE_NAMED_ENUM(PaletteMode);
SLUICE_NAMED_ENUM(Stage);
SLUICE_NAMED_ENUM(Reason);

}  // namespace sluice
