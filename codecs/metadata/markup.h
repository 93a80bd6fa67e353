#pragma once

#include <functional>
#include <string>
#include <string_view>

// Small edits of XML that leave every other byte as it is. Each takes time in proportion to it.
namespace sluice::codecs {

// Replaces the value of each attribute or plain element called `name`.
void EditValues(std::string& xml, std::string_view name,
                const std::function<std::string(std::string_view)>& edit);
void SetValues(std::string& xml, std::string_view name, const std::string& value);

// Removes each stretch from `first` up to and including `last`.
void EraseBetween(std::string& text, std::string_view first, std::string_view last);

}  // namespace sluice::codecs
