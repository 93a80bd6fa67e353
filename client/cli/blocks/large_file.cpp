#include "client/cli/blocks/large_file.h"

#include "codecs/planning/image_kind.h"
#include "codecs/planning/results.h"

namespace sluice::cli {

LargeFile::LargeFile(const std::filesystem::path& path, std::shared_ptr<const Chain> steps,
                     const Encoding& asked)
    : file(path),
      chain(std::move(steps)),
      info(codecs::Probe(file.bytes(), codecs::ProbeOptionsFor(*chain, asked.format))),
      encoding(codecs::EncodeOptionsFor(*info.format, asked, *chain)),
      units(codecs::UnitsOf(info)) {
  for (const codecs::Volume& unit : units)
    plans.push_back(codecs::PlanForPage(unit.info, *info.format, encoding.format, *chain));
}

}  // namespace sluice::cli
