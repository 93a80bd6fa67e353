#pragma once

#include <google/protobuf/descriptor.h>

#include <format>
#include <map>
#include <string>

#include "sluice/v1/sluice.pb.h"

namespace sluice {

// Every setting of the proto's Recipe, by its path, so that a test notices one that a table lacks.
inline std::map<std::string, const google::protobuf::FieldDescriptor*> RecipeFields() {
  std::map<std::string, const google::protobuf::FieldDescriptor*> settings;
  const auto& recipe = *v1::Recipe::descriptor();
  for (int i = 0; i < recipe.field_count(); ++i) {
    if (recipe.field(i)->is_repeated()) continue;  // An extra result has these settings again.
    const auto& part = *recipe.field(i)->message_type();
    for (int j = 0; j < part.field_count(); ++j) {
      settings[std::format("{}.{}", recipe.field(i)->name(), part.field(j)->name())] =
          part.field(j);
    }
  }
  settings.erase("options.exact_nodata");  // A failure calls it options.nodata.
  return settings;
}

}  // namespace sluice
