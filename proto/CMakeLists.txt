# Messages and services are separate targets, so that only code that talks gRPC compiles against it.
function(reckon_generate target generator)
  set(sources)
  foreach(name ${ARGN})
    set(proto ${CMAKE_CURRENT_SOURCE_DIR}/reckon/v1/${name}.proto)
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/reckon/v1/${name})
    if(generator STREQUAL "grpc")
      string(APPEND stem .grpc)
    endif()
    add_custom_command(
      OUTPUT ${stem}.pb.cc ${stem}.pb.h
      COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR}
              --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
              --${generator}_out=${CMAKE_CURRENT_BINARY_DIR} ${proto}
      DEPENDS ${proto})
    list(APPEND sources ${stem}.pb.cc)
  endforeach()
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

reckon_generate(reckon_messages cpp
  catalog position report peer admin ingest stored undo repair_job repair)
target_link_libraries(reckon_messages PUBLIC protobuf::libprotobuf)

reckon_generate(reckon_services grpc peer admin ingest repair)
target_link_libraries(reckon_services PUBLIC reckon_messages gRPC::grpc++)
