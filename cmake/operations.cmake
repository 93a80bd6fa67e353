# Each header in common/operations is one operation, whose type is the file's name in CamelCase.
# The lists that the compiler needs are made from that folder, so none of them can miss one.
file(GLOB sluice_operations CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/common/operations
  ${PROJECT_SOURCE_DIR}/common/operations/*.h)
list(TRANSFORM sluice_operations REPLACE "\\.h$" "")

# Writes FOLDER/all.EXTENSION, which includes that folder's files, and then has `text`.
function(sluice_list_operations folder extension text)
  file(GLOB includes CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
    ${PROJECT_SOURCE_DIR}/${folder}/*.${extension})
  list(TRANSFORM includes REPLACE ".+" "#include \"\\0\"\n")
  list(JOIN includes "" includes)
  file(CONFIGURE OUTPUT ${SLUICE_GENERATED_HEADERS}/${folder}/all.${extension}
    CONTENT "// Made by cmake/operations.cmake.\n#pragma once\n\n${includes}${text}")
endfunction()

set(types "")
foreach(operation IN LISTS sluice_operations)
  string(REPLACE "_" ";" words ${operation})
  string(APPEND types ", ")
  foreach(word IN LISTS words)
    string(SUBSTRING ${word} 0 1 initial)
    string(SUBSTRING ${word} 1 -1 rest)
    string(TOUPPER ${initial} initial)
    string(APPEND types ${initial}${rest})
  endforeach()
endforeach()
string(SUBSTRING "${types}" 2 -1 types)

sluice_list_operations(common/operations h
  "\nnamespace sluice {\nusing Operation = OneOf<${types}>;\n}\n")
sluice_list_operations(kernels/cpu/operations h "")
sluice_list_operations(kernels/cuda/operations cuh "")
