#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "codecs/fits/hdu.h"

namespace sluice::codecs {

// Picks the images that Options::extensions names, from a file's units as they are read.
class ExtensionChoice {
 public:
  explicit ExtensionChoice(std::span<const std::string> names);

  bool Takes(const Hdu& hdu, int number);
  // Throws kUnsupportedFile where a name has matched no image.
  void CheckAllFound() const;

 private:
  std::map<std::string, bool> found_;  // By name, in lower case.
  std::vector<std::string> present_;   // Some of the images' names, for a message.
};

}  // namespace sluice::codecs
