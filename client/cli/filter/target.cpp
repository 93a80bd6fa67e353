#include "client/cli/filter/target.h"

#include <unistd.h>

#include <format>

#include "client/cli/file_names.h"
#include "common/base/names.h"
#include "common/base/text.h"
#include "sluice/status.h"

namespace sluice::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void RefuseUsage(const std::string& why) { throw Error(Reason::kBadOption, why); }

// Whether the output's extension names a format, which the recipe then gets.
bool TakeFormatFromName(const fs::path& output, Recipe& recipe) {
  const std::string extension = Lower(output.extension().native());
  // Whoever writes `-o a.gif` does not mean a folder.
  if (ForeignKindOf(output) || extension == ".hdr" || extension == ".pdf") {
    RefuseUsage(std::format("-o {}: Sluice does not write {} files; end a folder's name with /",
                            output.string(), extension));
  }
  const std::optional<Format> format =
      extension == ".raw" ? Format::kRaw : FormatOfExtension(output);
  if (!format) return false;
  if (recipe.encoding.format.value_or(*format) != *format) {
    RefuseUsage(std::format("-o {} and --format name different formats", output.string()));
  }
  SetFormat(extension == ".pfm" ? "pfm" : Name(*format), recipe);
  return true;
}

Target TargetOf(FilterCommand& command) {
  const fs::path& output = command.output;
  std::error_code ignored;
  const bool one_image = command.reads_pipe() || (command.inputs.size() == 1 &&
                                                  !fs::is_directory(command.inputs[0], ignored));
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
  if (!one_image || !output.has_filename() || is_directory(status)) return Target::kFolder;
  if (!TakeFormatFromName(output, command.recipe) && !command.reads_pipe()) return Target::kFolder;
  if (exists(status) && !is_regular_file(status)) {
    RefuseUsage(std::format("-o {} is not a regular file; use -o - for a pipe", output.string()));
  }
  return Target::kFile;
}

}  // namespace

void SetFormat(const std::string& name, Recipe& recipe) {
  const bool pfm = Lower(Trim(name)) == "pfm";
  recipe.encoding.format = pfm ? Format::kPnm : Parse<Format>(name);
  if (!pfm) return;
  if (recipe.options.output_type.value_or(SampleType::kF32) != SampleType::kF32) {
    RefuseUsage("PFM holds only f32 samples; leave the type out");
  }
  recipe.options.output_type = SampleType::kF32;
}

void ChooseTarget(FilterCommand& command) {
  if (command.reads_pipe()) {
    if (command.inputs.size() > 1) RefuseUsage("- must be the only input");
    if (isatty(STDIN_FILENO) != 0) RefuseUsage("- will not read an image from a terminal");
  }
  command.target = TargetOf(command);
  if (command.reads_pipe() && command.target == Target::kFolder) {
    RefuseUsage("an image from - has no name; give -o a file, or -");
  }
  if (command.target == Target::kNone && !(command.timings.empty() && command.trace.empty())) {
    RefuseUsage("--timings and --trace need --output");
  }
  if (!command.preview.empty() && FormatOfExtension(command.preview) != Format::kPng) {
    RefuseUsage(std::format("--preview {} must end in .png", command.preview.string()));
  }
}

}  // namespace sluice::cli
