#pragma once

#include <map>
#include <string>
#include <string_view>

namespace sluice {

// `NAME[:KEY=VALUE,...]`, taken apart. The name and the keys are in lower case.
struct StepText {
  std::string name;
  std::map<std::string, std::string, std::less<>> values;
};

// Throws kBadStep. A comma that no `KEY=` follows belongs to the value, as in `taps=1,2,1`.
StepText SplitStep(std::string_view text);

}  // namespace sluice
