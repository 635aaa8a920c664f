// The part of rocDecode's and rocJPEG's interfaces that the stand-ins have. Zero means success.
// Structures are opaque here, but a tool may read them: pass zeroed memory of ample size.
#pragma once

extern "C" {
int rocDecCreateDecoder(void** decoder, void* create_info);
int rocDecDecodeFrame(void* decoder, void* picture);
int rocDecDestroyDecoder(void* decoder);

int rocJpegStreamCreate(void** stream);
int rocJpegStreamDestroy(void* stream);
int rocJpegCreate(int backend, int device, void** decoder);
int rocJpegDecode(void* decoder, void* stream, const void* parameters, void* image);
int rocJpegDestroy(void* decoder);
}
