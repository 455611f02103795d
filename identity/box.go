package identity

import "crypto/hpke"

// Seal returns a sealed box: plaintext that only the holder of a sealing key
// can open, and only with the same context.
func Seal(sealingKey, context, plaintext []byte) ([]byte, error) {
	key, err := hpke.MLKEM768X25519().NewPublicKey(sealingKey)
	if err != nil {
		return nil, err
	}
	return hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), context, plaintext)
}

// Unseal opens a box that was sealed to the key on the agent's card, or on an earlier one.
func (a *Agent) Unseal(context, box []byte) (plaintext []byte, err error) {
	for _, key := range a.sealingKeys {
		if plaintext, err = unseal(key, context, box); err == nil {
			break
		}
	}
	return plaintext, err
}

// Unseal opens a box that was sealed to [Locked.SealingKey].
func (p *Principal) Unseal(context, box []byte) ([]byte, error) {
	return unseal(p.seed.sealingKey(), context, box)
}

// SealingKey returns the public key of the boxes that only p can open.
func (p *Principal) SealingKey() []byte { return p.seed.sealingKey().PublicKey().Bytes() }

func unseal(key hpke.PrivateKey, context, box []byte) ([]byte, error) {
	return hpke.Open(key, hpke.HKDFSHA256(), hpke.AES256GCM(), context, box)
}
