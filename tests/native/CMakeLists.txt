if(CMAKE_CXX_FLAGS_RELEASE MATCHES "-fsanitize")
  return()  # Python cannot load a sanitizer's runtime once it has started.
endif()
# The folder is one test, so that its files share one installation.
add_test(NAME native.python
  COMMAND Python3::Interpreter -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(native.python PROPERTIES COST 10
  ENVIRONMENT SLUICE_CORPUS=${SLUICE_CORPUS}
  ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin)
