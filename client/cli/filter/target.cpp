#include "client/cli/filter/target.h"

#include <unistd.h>

#include <algorithm>
#include <format>

#include "client/cli/file_names.h"
#include "client/cli/fs.h"
#include "common/base/names.h"
#include "common/base/text.h"
#include "sluice/status.h"

namespace sluice::cli {
namespace {

[[noreturn]] void RefuseUsage(const std::string& why) { throw Error(Reason::kBadOption, why); }

bool HasF32Name(const FormatInfo& format) {
  return format.output != nullptr && !format.output->f32_name.empty();
}

const FormatInfo* FormatOfOutput(const fs::path& output) {
  return Lower(output.extension().native()) == ".raw" ? &InfoOf(Format::kRaw)
                                                      : FormatOfName(output);
}

bool HasImageName(const fs::path& output) {
  return FormatOfOutput(output) != nullptr || ForeignKindOf(output) || UnpackedFitsName(output);
}

// Whether the output's extension names a format, which the recipe then gets.
bool TakeFormatFromName(const fs::path& output, Recipe& recipe) {
  if (!HasImageName(output)) return false;
  const std::string extension = Lower(output.extension().native());
  const FormatInfo* named = FormatOfOutput(output);
  // Whoever writes `-o a.heic` does not mean a folder.
  if (named == nullptr || named->output == nullptr || ForeignKindOf(output) ||
      UnpackedFitsName(output)) {
    RefuseUsage(std::format("-o {}: Sluice does not write {} files; end a folder's name with /",
                            output.string(), extension));
  }
  const Format format = named->output->format;
  if (recipe.encoding.format.value_or(format) != format) {
    RefuseUsage(std::format("-o {} and --format name different formats", output.string()));
  }
  const std::string name = extension.substr(1);
  SetFormat(name == named->output->f32_name ? name : Name(format), recipe);
  return true;
}

bool IsFolder(const fs::path& input) {
  std::error_code ignored;
  return IsBucketUrl(input) ? !NamesObject(input) : fs::is_directory(input, ignored);
}

bool NamesTar(const fs::path& output) { return IsTarName(output) && !IsFolder(output); }

Target TargetOf(FilterCommand& command) {
  const fs::path& output = command.output;
  std::error_code ignored;
  const bool one_image =
      command.reads_pipe() || (command.inputs.size() == 1 && command.files_from.empty() &&
                               !IsFolder(command.inputs[0]) && !IsTarName(command.inputs[0]));
  if (output.empty()) {
    if (command.preview.empty()) RefuseUsage("--output is required (see --help)");
    return Target::kNone;
  }
  if (output == kPipeName) {
    if (!one_image) RefuseUsage("-o - takes one image, not a folder or several");
    if (isatty(STDOUT_FILENO) != 0) RefuseUsage("-o - will not write an image to a terminal");
    return Target::kPipe;
  }
  const fs::file_status status = fs::status(output, ignored);
  if (NamesTar(output)) {
    if (exists(status) && !is_regular_file(status))
      RefuseUsage(std::format("-o {} is not a regular file", output.string()));
    return Target::kTar;
  }
  if (IsBucketUrl(output) && SplitUrl(output.native()).key.empty()) return Target::kFolder;
  if (!one_image || !output.has_filename() || is_directory(status)) return Target::kFolder;
  if (!TakeFormatFromName(output, command.recipe) && !command.reads_pipe()) return Target::kFolder;
  if (exists(status) && !is_regular_file(status)) {
    RefuseUsage(std::format("-o {} is not a regular file; use -o - for a pipe", output.string()));
  }
  return Target::kFile;
}

void CheckUrls(const FilterCommand& command) {
  for (const fs::path& input : command.inputs) CheckUrl(input);
  for (const fs::path& output : command.output_paths()) CheckUrl(output);
  for (const fs::path& file :
       {command.files_from, command.timings, command.trace, command.preview}) {
    if (IsBucketUrl(file))
      RefuseUsage(std::format("{}: a list or a report must be a local file", file.string()));
  }
  const auto is_unlisted = [&](const fs::path& input) {
    return IsBucketUrl(input) &&
           (!command.files_from.empty() || (NamesObject(input) && !IsTarName(input)));
  };
  if (command.side_cars && std::ranges::any_of(command.inputs, is_unlisted))
    RefuseUsage(
        "--side-cars finds an object's side-cars in a listing; name a prefix, and use --include");
}

// Otherwise each shard would replace the tar of the one before.
void NumberTar(Output& output, const Shard& shard) {
  constexpr std::string_view kPlace = "{shard}";
  if (output.target != Target::kTar) return;
  std::string name = output.output;
  const std::size_t at = name.find(kPlace);
  if (at == std::string::npos && shard.count > 1) {
    RefuseUsage(std::format(
        "{} {}: each shard needs a tar of its own; put {} in the name, as in all-{}.tar",
        output.flag, name, kPlace, kPlace));
  }
  if (at == std::string::npos) return;
  const std::size_t digits = std::to_string(shard.count - 1).size();
  output.output = name.replace(at, kPlace.size(), std::format("{:0{}}", shard.index, digits));
}

void ChooseAlsoTarget(Output& extra, const FilterCommand& command) {
  if (NamesTar(extra.output)) extra.target = Target::kTar;
  NumberTar(extra, command.shard);
  if (extra.suffix.find('/') != std::string::npos) RefuseUsage("--suffix cannot hold a /");
  if (command.reads_pipe()) RefuseUsage("an image from - has no name for the folder of --also");
  if (command.target == Target::kNone) RefuseUsage("--also needs --output");
  if (std::error_code ignored;
      HasImageName(extra.output) && !fs::is_directory(extra.output, ignored)) {
    RefuseUsage(std::format(
        "--also takes a folder, but {} is an image's name; name the results with --format and "
        "--suffix, as in --also 'small: resize:width=256 --format webp', or end a folder's name "
        "with /",
        extra.output.string()));
  }
}

}  // namespace

std::vector<std::string> FormatChoices() {
  std::vector<std::string> names = Names<Format>();
  for (const FormatInfo* format : AllFormats()) {
    if (HasF32Name(*format)) names.emplace_back(format->output->f32_name);
  }
  return names;
}

void SetFormat(const std::string& name, Recipe& recipe) {
  const std::string typed = Lower(Trim(name));
  for (const FormatInfo* format : AllFormats()) {
    if (!HasF32Name(*format) || format->output->f32_name != typed) continue;
    if (recipe.options.output_type.value_or(SampleType::kF32) != SampleType::kF32) {
      RefuseUsage(std::format("{} holds only f32 samples; leave the type out", typed));
    }
    recipe.encoding.format = format->output->format;
    recipe.options.output_type = SampleType::kF32;
    return;
  }
  recipe.encoding.format = Parse<Format>(name);
}

void ChooseTarget(FilterCommand& command) {
  if (command.inputs.empty() && command.files_from.empty())
    RefuseUsage("INPUT is required (see --help)");
  CheckUrls(command);
  if (!command.files_from.empty() && !command.inputs.empty() &&
      (command.inputs.size() > 1 || !IsFolder(command.inputs[0]))) {
    RefuseUsage("with --files-from, the only input is the folder that holds the listed files");
  }
  if (command.suffix.find('/') != std::string::npos) RefuseUsage("--suffix cannot hold a /");
  if (command.reads_pipe()) {
    if (command.inputs.size() > 1) RefuseUsage("- must be the only input");
    if (isatty(STDIN_FILENO) != 0) RefuseUsage("- will not read an image from a terminal");
  }
  command.target = TargetOf(command);
  NumberTar(command, command.shard);
  if (command.reads_pipe() &&
      (command.target == Target::kFolder || command.target == Target::kTar)) {
    RefuseUsage("an image from - has no name; give -o a file, or -");
  }
  for (Output& extra : command.also) ChooseAlsoTarget(extra, command);
  if (command.target != Target::kFolder && !command.suffix.empty()) {
    RefuseUsage("--suffix needs a folder as --output");
  }
  if (command.side_cars && (command.reads_pipe() || command.target == Target::kPipe)) {
    RefuseUsage("--side-cars needs files, and not -");
  }
  if (command.target == Target::kNone && command.dry_run) RefuseUsage("--dry-run needs --output");
  if (command.target == Target::kNone && !(command.timings.empty() && command.trace.empty())) {
    RefuseUsage("--timings and --trace need --output");
  }
  if (!command.preview.empty() && FormatOfName(command.preview) != &InfoOf(Format::kPng)) {
    RefuseUsage(std::format("--preview {} must end in .png", command.preview.string()));
  }
}

}  // namespace sluice::cli
