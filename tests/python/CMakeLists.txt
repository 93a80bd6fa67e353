# The folder is one test, so that its files share one build of the wheel.
add_test(NAME python.client
  COMMAND Python3::Interpreter -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_property(TEST python.client PROPERTY ENVIRONMENT_MODIFICATION
  PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin
  PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
