/* What kind of machine this is. Nothing here identifies one device among others of its kind. */
#ifndef MTP_OS_DEVICE_H
#define MTP_OS_DEVICE_H

struct mtp_device {
    char model[96]; /* empty if unknown */
    char kernel[96];
    char machine[96];
};

const struct mtp_device *mtp_this_device(void);

#endif
