# Installs a tree that runs wherever it is put: the programs, the two C++ libraries, and every library that
# they load except glibc. The libraries have a folder of their own, so that in a prefix such as
# /usr/local they hide none of the system's.
include(CMakePackageConfigHelpers)
find_package(CUDAToolkit REQUIRED)
find_program(PATCHELF patchelf)

# The client as one shared library, so that its users need no gRPC to link it.
add_library(sluice_client_shared SHARED
  $<TARGET_OBJECTS:sluice_client> $<TARGET_OBJECTS:sluice_common>)
target_link_libraries(sluice_client_shared PRIVATE sluice_client)
target_compile_features(sluice_client_shared INTERFACE cxx_std_20)
# Options gain fields from one minor version to the next, which changes their layout.
set_target_properties(sluice_client_shared PROPERTIES
  EXPORT_NAME client OUTPUT_NAME sluice SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# Installs the programs, and the libraries that the dependency set loads, under `root`. The
# remaining arguments go to each rule.
function(sluice_install_programs root set)
  install(TARGETS sluice sluice-server RUNTIME_DEPENDENCY_SET ${set} DESTINATION ${root}bin ${ARGN})
  get_property(on_demand GLOBAL PROPERTY SLUICE_ON_DEMAND)
  install(IMPORTED_RUNTIME_ARTIFACTS ${on_demand} RUNTIME_DEPENDENCY_SET ${set}
    DESTINATION ${root}lib/sluice ${ARGN})
  if(POLICY CMP0207)
    install(CODE "cmake_policy(SET CMP0207 NEW)" ${ARGN})
  endif()
  install(RUNTIME_DEPENDENCY_SET ${set} DESTINATION ${root}lib/sluice ${ARGN}
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|mvec|pthread|resolv|rt|util)\\.so" "^libsluice")
endfunction()

install(TARGETS sluice_client_shared sluice_native EXPORT sluice RUNTIME_DEPENDENCY_SET libraries
  DESTINATION lib/sluice INCLUDES DESTINATION include)
sluice_install_programs("" libraries)
# The server loads cuFFT by its SONAME on first use, so it is not among its dependencies.
file(REAL_PATH ${CUDA_cufft_LIBRARY} file)
string(REGEX MATCH "lib[a-z]+\\.so\\.[0-9]+" soname ${file})
install(FILES ${file} DESTINATION lib/sluice RENAME ${soname})

# INSTALL_RPATH would pad the build tree's search path with empty entries, which mean the current
# folder. RPATH, unlike RUNPATH, also holds for the libraries' libraries and beats LD_LIBRARY_PATH.
foreach(file bin/sluice bin/sluice-server lib/sluice/$<TARGET_FILE_NAME:sluice_client_shared>
    lib/sluice/$<TARGET_FILE_NAME:sluice_native>)
  if(file MATCHES "^bin/")
    set(rpath $ORIGIN/../lib/sluice)
  else()
    set(rpath $ORIGIN)
  endif()
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${PATCHELF}\" --force-rpath
    --set-rpath ${rpath} \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${file}\")")
endforeach()

install(DIRECTORY client/include/ common/include/ native/include/ DESTINATION include)
install(FILES proto/sluice/v1/sluice.proto DESTINATION include/sluice/v1)
install(FILES LICENSE DESTINATION share/doc/sluice)

# A program that asks for an earlier release still builds against this one.
write_basic_package_version_file(sluice-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT sluice NAMESPACE sluice:: FILE sluice-targets.cmake DESTINATION lib/cmake/sluice)
install(FILES cmake/sluice-config.cmake ${PROJECT_BINARY_DIR}/sluice-config-version.cmake
  DESTINATION lib/cmake/sluice)
