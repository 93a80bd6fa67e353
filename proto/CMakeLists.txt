find_package(Protobuf CONFIG REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)

add_library(sluice_wire STATIC
  block.cpp convert.cpp credentials.cpp failure.cpp revision.cpp transport.cpp sluice/v1/sluice.proto)
protobuf_generate(TARGET sluice_wire IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR})
protobuf_generate(TARGET sluice_wire IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR}
  LANGUAGE grpc GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
  PLUGIN protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
target_include_directories(sluice_wire SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sluice_wire
  PUBLIC sluice_common gRPC::grpc++ protobuf::libprotobuf
  PRIVATE OpenSSL::Crypto)
