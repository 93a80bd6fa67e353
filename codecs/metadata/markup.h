#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

// Small edits of XML that leave every other byte as it is. Each takes time in proportion to its
// length, whatever it holds.
namespace sluice::codecs {

// Replaces the value of each attribute or plain element called `name`.
void EditValues(std::string& xml, std::string_view name,
                const std::function<std::string(std::string_view)>& edit);
void SetValues(std::string& xml, std::string_view name, const std::string& value);
// The value of one of them, where it is a number.
std::optional<double> FindNumber(std::string_view xml, std::string_view name);

// Replaces each whole element called `name`, with its tags. A name without a prefix matches any
// prefix. Such elements must not lie inside one another.
void EditElements(std::string& xml, std::string_view name,
                  const std::function<std::string(std::string_view)>& edit);

// Removes each attribute or element called `name`. Returns whether there was one.
bool EraseNamed(std::string& xml, std::string_view name);

// Removes each run of text from `first` up to and including `last`.
void EraseBetween(std::string& text, std::string_view first, std::string_view last);

}  // namespace sluice::codecs
