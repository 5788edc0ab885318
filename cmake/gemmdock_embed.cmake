# Script: writes SOURCE, which embeds the files in IMAGES (named *.TARGET.ptx or *.TARGET.cubin).
set(text "#include <gemmdock/plugin.h>\n")
set(count 0)
foreach(image IN LISTS IMAGES)
  # A family's target, such as 100f, is not exact: its cubin fits the GPUs that a plain one does, and the driver refuses
  # its PTX on other families.
  if(NOT image MATCHES "\\.([0-9]+)(a?)f?\\.(ptx|cubin)$")
    message(FATAL_ERROR "${image}: the target is not like 90, 90a or 100f")
  endif()
  set(capability ${CMAKE_MATCH_1})
  string(LENGTH "${CMAKE_MATCH_2}" exact)
  string(TOUPPER ${CMAKE_MATCH_3} kind)
  file(SIZE "${image}" bytes)
  # A compiler cache sees only this file's text, so the text must change when an image does.
  file(SHA1 "${image}" hash)
  set(symbol gemmdock_image_${count})
  string(APPEND text
         "/* ${hash} */\n"
         "__asm__(\".pushsection .rodata\\n.balign 16\\n${symbol}: .incbin \\\"${image}\\\"\\n.byte 0\\n.popsection\");\n"
         "extern __attribute__((visibility(\"hidden\"))) const char ${symbol}[];\n")
  string(APPEND entries
         "    {sizeof(gemmdock_image), GEMMDOCK_IMAGE_${kind}, ${capability}, ${exact}, ${symbol}, ${bytes}},\n")
  math(EXPR count "${count} + 1")
endforeach()
file(WRITE "${SOURCE}" "${text}const gemmdock_image gemmdock_embedded_images[] = {\n${entries}};\n"
     "const uint32_t gemmdock_embedded_image_count = ${count};\n")
