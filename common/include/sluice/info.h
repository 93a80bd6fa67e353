#pragma once

#include <cstdint>
#include <string>
#include <vector>

// What a server says of itself. sluice/v1/sluice.proto explains each field.
namespace sluice {

struct ParameterInfo {
  std::string name;
  std::string default_value;
  std::string summary;
};

struct FilterInfo {
  std::string name;
  std::string summary;
  std::vector<ParameterInfo> parameters;
};

struct CatalogueInfo {
  std::vector<FilterInfo> filters;
  std::vector<ParameterInfo> common_parameters;
};

struct Quantity {
  std::string name;
  std::uint64_t value = 0;
};

struct ServerInfo {
  std::string version;
  std::string backend;
  std::string backend_reason;
  std::vector<std::string> devices;
  std::vector<std::string> implementations;
  int lanes = 0;
  int codec_threads = 0;
  std::vector<Quantity> limits;
  std::vector<Quantity> usage;
};

// The release of this library.
std::string Version();

}  // namespace sluice
