package spur

import (
	"context"
	"errors"
	"fmt"
)

// An image is a memory whose objects have a meaning.
type image struct {
	*memory
	hiddenObjects
	classTable

	nilObject, falseObject, trueObject object
	specialObjects                     object

	methods    map[object]placedCode // for all compiled code
	literals   objectSet
	containers objectSet // the literals whose parts are literals too
	variables  map[object]variable
	// uninstalled has the classes, code and variables that are no longer part of the system.
	uninstalled objectSet
	// suspect means that the checks met a sign of damage that is no error of theirs.
	suspect bool
}

// The slots of the special objects array.
const (
	specialScheduler = 3
	specialString    = 6
	specialArray     = 7
	specialSmalltalk = 8
	specialSelectors = 23
	specialProcess   = 27
)

func newImage(ctx context.Context, m *memory) (*image, error) {
	img := &image{memory: m}
	if err := img.findFirstObjects(); err != nil {
		return nil, err
	}
	for _, step := range []func(){img.findHiddenObjects, img.findClasses, img.nameMethods, img.findLiterals, img.nameVariables, img.findInstalled} {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		step()
	}
	return img, nil
}

// findFirstObjects finds the five objects that start every heap. Without them
// nothing has a class.
func (img *image) findFirstObjects() error {
	if len(img.objects) < 5 && !img.whole() {
		return errors.New(img.incomplete)
	}
	if len(img.objects) < 5 || !img.hasPointers(img.objects[4]) || !img.header(img.objects[4]).hidden() {
		return fmt.Errorf("the Spur image is damaged: its heap at %#x does not start with nil, false, true and the class table; copy or save it again", img.segments[0].address)
	}
	first := img.objects
	img.nilObject, img.falseObject, img.trueObject, img.freeLists, img.hiddenRoots = first[0], first[1], first[2], first[3], first[4]
	_, img.specialObjects = img.follow(pointer(img.specials))
	return nil
}

func (img *image) special(slot int) object { return img.field(img.specialObjects, slot) }

// field is ref, with none for nil.
func (img *image) field(o object, slot int) object {
	if target := img.ref(o, slot); target != img.nilObject {
		return target
	}
	return none
}

func (img *image) isNilOrBoolean(o object) bool {
	return o == img.nilObject || o == img.falseObject || o == img.trueObject
}

// dialect names the kind of Smalltalk by what only it has.
func (img *image) dialect() string {
	smalltalk := img.special(specialSmalltalk)
	switch {
	case img.layoutOf(img.arrayClass()) != none:
		return "Pharo"
	case img.hasGlobal("CuisSourceFileArray"), img.hasGlobal("FeatureRequirement"):
		return "Cuis"
	case img.classOf(img.field(smalltalk, 0)).name == "Environment":
		return "Squeak"
	}
	return "Smalltalk of an unknown dialect"
}

func (img *image) details() string {
	details := fmt.Sprintf("%s, %d-bit, image format %d", img.dialect(), 8*img.wordSize, img.format)
	if img.composed {
		details += ", composed"
	}
	return details
}
