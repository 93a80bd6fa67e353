find_package(TIFF 4.5 REQUIRED)  # EXIF shares its numbers for tags.
find_package(pugixml CONFIG REQUIRED)
find_package(libdeflate CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)
find_library(LCMS_LIBRARY lcms2 REQUIRED)

add_library(sluice_codecs STATIC)
target_link_libraries(sluice_codecs
  PUBLIC sluice_common
  PRIVATE TIFF::TIFF pugixml::pugixml libdeflate::libdeflate_shared
    ZLIB::ZLIB ${ISAL_LIBRARY} ${LCMS_LIBRARY} ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *.cpp compression/*.cpp metadata/*.cpp planning/*.cpp support/*.cpp)

# A format's folder needs a CMakeLists.txt only to link a library.
foreach(format IN LISTS SLUICE_CODECS)
  file(GLOB own CONFIGURE_DEPENDS ${format}/*.cpp)
  list(APPEND sources ${own})
  file(GLOB script CONFIGURE_DEPENDS ${format}/CMakeLists.txt)
  if(script)
    add_subdirectory(${format})
  endif()
endforeach()
set(outlines ${sources})
list(FILTER outlines INCLUDE REGEX "/outline\\.cpp$")
list(REMOVE_ITEM sources ${outlines})
target_sources(sluice_codecs PRIVATE ${sources})

add_library(sluice_outlines STATIC ${outlines})
target_link_libraries(sluice_outlines PUBLIC sluice_common PRIVATE ZLIB::ZLIB)

# The device codecs, without their kernels. A program also links those: sluice_cuda_codecs, or the
# tests' sluice_emulated_codecs.
file(GLOB sources CONFIGURE_DEPENDS */gpu/*.cpp)
add_library(sluice_device_codecs STATIC gpu/device_codecs.cpp ${sources})
target_link_libraries(sluice_device_codecs PUBLIC sluice_codecs PRIVATE TIFF::TIFF ZLIB::ZLIB)

file(GLOB kernels CONFIGURE_DEPENDS */gpu/kernels.cu)
set_property(GLOBAL PROPERTY SLUICE_CODEC_KERNELS ${kernels})
set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_library(sluice_codec_kernels OBJECT gpu/cuda_queue.cpp ${kernels})
target_link_libraries(sluice_codec_kernels PRIVATE sluice_device_codecs sluice_cuda_runtime)
# As objects, which come before the library that calls them on a program's link line.
add_library(sluice_cuda_codecs INTERFACE)
target_link_libraries(sluice_cuda_codecs
  INTERFACE $<TARGET_OBJECTS:sluice_codec_kernels> sluice_device_codecs sluice_cuda_runtime)
add_dependencies(sluice_cuda_codecs sluice_codec_kernels)
