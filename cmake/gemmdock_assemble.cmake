# Script: assembles PTX into CUBIN for sm_TARGET, and keeps ptxas's resource report in CUBIN.log.
# ptxas only mentions that it serialised wgmma or ignored setmaxnreg, though either ruins a kernel's speed.
execute_process(
  COMMAND "${NVCC}" -cubin -gencode=arch=compute_${TARGET},code=sm_${TARGET} -Xptxas -v -o "${CUBIN}" "${PTX}"
  RESULT_VARIABLE status OUTPUT_VARIABLE report ERROR_VARIABLE report)
file(WRITE "${CUBIN}.log" "${report}")

if(NOT status EQUAL 0)
  set(fault "ptxas failed")
elseif(report MATCHES "C75(0[89]|1[0-9])|Potential Performance Loss")
  set(fault "ptxas serialised wgmma or ignored setmaxnreg")
elseif(FORBID_SPILLS AND report MATCHES "[1-9][0-9]* bytes spill")
  set(fault "a kernel spills registers")
endif()
if(DEFINED fault)
  file(REMOVE "${CUBIN}")
  message(FATAL_ERROR "${PTX}: ${fault}:\n${report}")
endif()
