#pragma once

#include <dlfcn.h>

#include <format>
#include <string>
#include <string_view>

#include "sluice/status.h"

namespace sluice::cuda {

// A library that few jobs need, and that the loader would otherwise map and start for all. It is
// sought where the program's other libraries are, and stays loaded. Throws kDeviceFault.
class SharedLibrary {
 public:
  SharedLibrary(std::string_view name, int major_version)
      : soname_(std::format("lib{}.so.{}", name, major_version)),
        handle_(Found(dlopen(soname_.c_str(), RTLD_NOW))) {}

  template <class Function>
  Function* Find(const char* name) const {
    return reinterpret_cast<Function*>(Found(dlsym(handle_, name)));
  }

 private:
  void* Found(void* address) const {
    if (address != nullptr) return address;
    throw Error(Reason::kDeviceFault, std::format("cannot load {}: {}", soname_, dlerror()));
  }

  std::string soname_;
  void* handle_;
};

// In a class derived from SharedLibrary: a member with the name and type of one of its functions.
// NOLINTNEXTLINE(bugprone-macro-parentheses): a name is declared
#define SLUICE_IMPORT(name) decltype(::name)* name = Find<decltype(::name)>(#name)

}  // namespace sluice::cuda
