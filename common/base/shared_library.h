#pragma once

#include <dlfcn.h>

#include <format>
#include <string>
#include <utility>

#include "sluice/status.h"

namespace sluice {

// A library that few jobs need, and that the loader would otherwise map and start for all. It is
// sought where the program's other libraries are, and stays loaded. Throws `failure`.
class SharedLibrary {
 public:
  SharedLibrary(std::string soname, Reason failure)
      : soname_(std::move(soname)),
        failure_(failure),
        handle_(Found(dlopen(soname_.c_str(), RTLD_NOW))) {}

  template <class Function>
  Function* Find(const char* name) const {
    return reinterpret_cast<Function*>(Found(dlsym(handle_, name)));
  }

 private:
  void* Found(void* address) const {
    if (address != nullptr) return address;
    throw Error(failure_, std::format("cannot load {}: {}", soname_, dlerror()));
  }

  std::string soname_;
  Reason failure_;
  void* handle_;
};

// In a class derived from SharedLibrary: a member with the name and type of one of its functions.
// NOLINTNEXTLINE(bugprone-macro-parentheses): a name is declared
#define SLUICE_IMPORT(name) decltype(::name)* name = Find<decltype(::name)>(#name)

}  // namespace sluice
