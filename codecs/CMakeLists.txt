find_package(OpenCV 4.13 CONFIG REQUIRED COMPONENTS core imgcodecs)
find_package(TIFF 4.5 REQUIRED)  # EXIF shares its numbers for tags.
find_package(pugixml CONFIG REQUIRED)

add_library(sluice_codecs STATIC)
target_link_libraries(sluice_codecs
  PUBLIC sluice_common
  PRIVATE opencv_core opencv_imgcodecs TIFF::TIFF pugixml::pugixml)

file(GLOB sources CONFIGURE_DEPENDS *.cpp metadata/*.cpp support/*.cpp)
target_sources(sluice_codecs PRIVATE ${sources})

# Apart, so that the CPU's codecs do not need CUDA.
add_library(sluice_device_codecs STATIC gpu/device_codecs.cpp)
target_link_libraries(sluice_device_codecs PUBLIC sluice_codecs PRIVATE sluice_cuda_runtime sluice_kernels)

# A format's folder needs a CMakeLists.txt only to link a library, or to add a device codec.
foreach(format IN LISTS SLUICE_CODECS)
  file(GLOB sources CONFIGURE_DEPENDS ${format}/*.cpp)
  target_sources(sluice_codecs PRIVATE ${sources})
  file(GLOB script CONFIGURE_DEPENDS ${format}/CMakeLists.txt)
  if(script)
    add_subdirectory(${format})
  endif()
endforeach()
