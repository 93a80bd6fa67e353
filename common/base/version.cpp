#include "sluice/info.h"

namespace sluice {

std::string Version() { return SLUICE_VERSION; }

}  // namespace sluice
