# What both back ends share, and the interface that the pipeline sees.
add_library(sluice_kernels STATIC buffer_layout.cpp effort.cpp mark.cpp strips.cpp work.cpp)
target_link_libraries(sluice_kernels PUBLIC sluice_common)

add_subdirectory(cpu)
add_subdirectory(cuda)
