#include "sluice/status.h"

#include <new>

namespace sluice {

Status CurrentExceptionStatus() {
  try {
    throw;
  } catch (const Error& error) {
    return error.status();
  } catch (const std::bad_alloc&) {
    return {Reason::kOutOfMemory, "out of memory"};
  } catch (const std::exception& error) {
    return {Reason::kInternal, error.what()};
  }
}

}  // namespace sluice
