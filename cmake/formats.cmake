# Generates the C++ form of the table of formats into SLUICE_GENERATED_HEADERS, and lists the folders
# of their codecs in SLUICE_CODECS. It runs while configuring, as that list decides what is built.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(SLUICE_GENERATED_HEADERS ${PROJECT_BINARY_DIR}/generated)
block(PROPAGATE SLUICE_CODECS)
  set(generator ${PROJECT_SOURCE_DIR}/tools/generate_format_tables.py)
  set(table ${PROJECT_SOURCE_DIR}/common/formats/formats.json)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator} ${table})
  execute_process(
    COMMAND ${Python3_EXECUTABLE} -B ${generator} ${table} ${PROJECT_SOURCE_DIR}/codecs
      ${SLUICE_GENERATED_HEADERS}
    OUTPUT_VARIABLE SLUICE_CODECS
    COMMAND_ERROR_IS_FATAL ANY)
endblock()
