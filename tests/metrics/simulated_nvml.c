// Stands in for libnvidia-ml.so.1: any UUID is a GPU with the same fixed readings. It is compiled
// against the real nvml.h, which so checks every signature, layout and constant.
//   -DUUID='"..."'  only this one is known
//   -DMIG           the UUID is that of a MIG instance
//   -DOLD           a driver that lacks the newer calls for power and temperature
//   -DSPARSE        a GPU that lacks some readings
#include <nvml.h>
#include <string.h>

#define GPU ((nvmlDevice_t)1)
#define INSTANCE ((nvmlDevice_t)2)
#define MIB (1ull << 20)

static int starts;

// The real one allows a second start. Refusing it shows that none is tried.
nvmlReturn_t nvmlInit_v2(void) { return starts++ ? NVML_ERROR_UNKNOWN : NVML_SUCCESS; }

const char* nvmlErrorString(nvmlReturn_t status) {
  return status == NVML_ERROR_NOT_FOUND ? "Not Found" : "Unknown Error";
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* name, nvmlDevice_t* device) {
  if (!starts) return NVML_ERROR_UNINITIALIZED;
  if (strlen(name) != 40) return NVML_ERROR_INVALID_ARGUMENT;
#ifdef UUID
  if (strcmp(name + 4, UUID)) return NVML_ERROR_NOT_FOUND;
#endif
#ifdef MIG
  if (strncmp(name, "MIG-", 4)) return NVML_ERROR_NOT_FOUND;
  *device = INSTANCE;
#else
  if (strncmp(name, "GPU-", 4)) return NVML_ERROR_NOT_FOUND;
  *device = GPU;
#endif
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetDeviceHandleFromMigDeviceHandle(nvmlDevice_t device,
                                                          nvmlDevice_t* parent) {
  if (device != INSTANCE) return NVML_ERROR_INVALID_ARGUMENT;
  *parent = GPU;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* rates) {
#ifdef MIG
  return NVML_ERROR_NOT_SUPPORTED;
#endif
  *rates = (nvmlUtilization_t){.gpu = 61, .memory = 23};
#ifdef SPARSE
  *rates = (nvmlUtilization_t){.gpu = 0, .memory = NVML_VALUE_NOT_AVAILABLE};
#endif
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory) {
  if (memory->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  memory->total = 81920 * MIB;
  memory->reserved = 512 * MIB;
  memory->used = (device == INSTANCE ? 1024 : 5120) * MIB;
  memory->free = memory->total - memory->reserved - memory->used;
#ifdef SPARSE
  memory->used = NVML_VALUE_NOT_AVAILABLE;
#endif
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t* fields) {
  if (device != GPU) return NVML_ERROR_INVALID_ARGUMENT;
  for (nvmlFieldValue_t* field = fields; field < fields + count; field++) {
    field->nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
    field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
#if !defined OLD && !defined SPARSE
    if (field->fieldId != NVML_FI_DEV_POWER_INSTANT) continue;
    field->nvmlReturn = NVML_SUCCESS;
    field->value.uiVal = 312500;
#endif
  }
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* milliwatts) {
#ifdef SPARSE
  return NVML_ERROR_NOT_SUPPORTED;
#endif
  if (device != GPU) return NVML_ERROR_INVALID_ARGUMENT;
  *milliwatts = 300250;
  return NVML_SUCCESS;
}

#ifdef OLD
nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor,
                                      unsigned* degrees) {
  if (device != GPU || sensor != NVML_TEMPERATURE_GPU) return NVML_ERROR_INVALID_ARGUMENT;
  *degrees = 57;
  return NVML_SUCCESS;
}
#else
nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t* out) {
  if (out->version != nvmlTemperature_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  if (device != GPU || out->sensorType != NVML_TEMPERATURE_GPU) return NVML_ERROR_INVALID_ARGUMENT;
  out->temperature = 57;
  return NVML_SUCCESS;
}
#endif

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* mhz) {
  if (device != GPU) return NVML_ERROR_INVALID_ARGUMENT;
  if (type != NVML_CLOCK_SM && type != NVML_CLOCK_MEM) return NVML_ERROR_NOT_SUPPORTED;
  *mhz = type == NVML_CLOCK_SM ? 1755 : 2619;
  return NVML_SUCCESS;
}
