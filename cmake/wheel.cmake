# The component `wheel` is what the wheel holds: the pure-Python client as the package `sluice`, and
# the module, the programs and their libraries as `sluice_native`.
find_package(Protobuf CONFIG REQUIRED)

set(wheel COMPONENT wheel EXCLUDE_FROM_ALL)
set(python_files FILES_MATCHING PATTERN *.py PATTERN *.pyi PATTERN py.typed
  PATTERN __pycache__ EXCLUDE)

install(DIRECTORY client/python/src/sluice native/python/sluice_native DESTINATION . ${wheel}
  ${python_files})
install(FILES common/formats/formats.json DESTINATION sluice ${wheel})
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"$<TARGET_FILE:protobuf::protoc>\"
  \"-I${PROJECT_SOURCE_DIR}/proto\" \"-o\${CMAKE_INSTALL_PREFIX}/sluice/contract.binpb\"
  sluice/v1/sluice.proto)" ${wheel})

install(TARGETS _core DESTINATION sluice_native ${wheel})
install(TARGETS sluice_native RUNTIME_DEPENDENCY_SET wheel_libraries
  LIBRARY DESTINATION sluice_native/lib/sluice NAMELINK_SKIP ${wheel})
sluice_install_programs(sluice_native/ wheel_libraries ${wheel})

set(package "\${CMAKE_INSTALL_PREFIX}/sluice_native")
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${Python3_EXECUTABLE}\" -B
  \"${PROJECT_SOURCE_DIR}/tools/licences.py\" \"$ENV{CONDA_PREFIX}\" \"${package}\")" ${wheel})
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${Python3_EXECUTABLE}\" -B
  \"${PROJECT_SOURCE_DIR}/tools/isolate_libraries.py\" \"${package}\")" ${wheel})
