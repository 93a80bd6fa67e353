# Has `target` load the library `name` when it first needs it (common/base/shared_library.h). Its
# sources get the name to load as SLUICE_SONAME_<NAME>, and the library is installed with the programs.
function(sluice_load_on_demand target name)
  string(TOUPPER ${name} upper)
  find_library(${upper}_LIBRARY ${name} REQUIRED)
  file(REAL_PATH ${${upper}_LIBRARY} file)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${file} OUTPUT_VARIABLE header
    COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE ".* SONAME +([^\n]+).*" "\\1" soname "${header}")
  target_compile_definitions(${target} PRIVATE SLUICE_SONAME_${upper}="${soname}")
  add_library(on_demand::${name} SHARED IMPORTED GLOBAL)
  set_target_properties(on_demand::${name} PROPERTIES
    IMPORTED_LOCATION ${file} IMPORTED_SONAME ${soname})
  set_property(GLOBAL APPEND PROPERTY SLUICE_ON_DEMAND on_demand::${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${${upper}_LIBRARY})
endfunction()
